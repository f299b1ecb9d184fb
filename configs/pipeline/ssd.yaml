# SSD: floats from 0 to 1, as torchvision's detection models take them.
# Source: pytorch/vision, references/detection/presets.py and transforms.py.
# Departures:
# - The resize is added, so that a batch has one size; in the source, the model resizes.
# - The crop draws its threshold at most eight times, and then leaves the picture whole.
# - Crowds stay. The source drops them as it loads: source.crowds=false
# - Classes count from 0, which torchvision's models take for the background. For those models, with classes
#   from 1 and without crowds: aug@pipeline.steps.normalize=detection_targets
# The fill of steps.zoom is for uint8 images.
defaults:
  - /aug@steps.color: photometric_distort
  - /aug@steps.zoom: ssd_zoom_out
  - /aug@steps.crop: iou_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.resize: resize
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
fields: null
size: 300
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
