# Evaluation for segmentation: the short side to 512, and the long side to at most 2048.
# Source: open-mmlab/mmsegmentation 1.2.2, configs/_base_/datasets/ade20k.py.
# Departures:
# - The slot labels is empty, so that classes keep their numbers. For ADE20K, fill it with reduce_zero_label.
# - The resize is antialiased, and the mask is resized with the image. To score at the source's size, add
#   record_transform and use ak.undo.
defaults:
  - /aug@steps.labels: none
  - /aug@steps.resize: segmentation_eval_resize
  - /aug@steps.normalize: normalize
  - _self_

_target_: augkit.Pipeline
fields:
  mask: {_target_: augkit.Mask, fill: 255}
size: 512
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
