# Large-scale jitter with Simple Copy-Paste, for instance masks.
# Source: pytorch/vision, references/detection/presets.py (the jitter), and open-mmlab/mmdetection 3.3.0,
# configs/common/ssj_scp_270k_coco-instance.py (the pasting).
# Departures:
# - That config of MMDetection scales by 0.8 to 1.25; for it, set steps.crop.scale_range=[0.8,1.25].
# - The objects come from another sample of the batch, not of the whole dataset.
# - Normalizing is added; in the sources, the model does it.
# - Crowds stay. The sources train on none: source.crowds=false
# - Classes count from 0, which torchvision's models take for the background. For those models, with classes
#   from 1 and without crowds: aug@pipeline.steps.normalize=detection_targets
# The fill of steps.crop is for uint8 images.
defaults:
  - /aug@steps.crop: lsj_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.color: none
  - /aug@steps.mix: copy_paste
  - /aug@steps.normalize: normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: 1024
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
