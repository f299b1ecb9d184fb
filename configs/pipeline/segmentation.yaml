# Semantic segmentation, with ADE20K's sizes. Masks are padded with 255.
# Source: open-mmlab/mmsegmentation 1.2.2, configs/_base_/datasets/ade20k.py.
# Departures:
# - The slot labels is empty, so that classes keep their numbers. For ADE20K, fill it with reduce_zero_label.
# - The resize is antialiased.
# - The crop is padded here; the source pads in the model.
# For Cityscapes, set size=[512,1024] and steps.resize.min_size=1024.
defaults:
  - /aug@steps.labels: none
  - /aug@steps.resize: segmentation_resize
  - /aug@steps.crop: class_balanced_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.color: photometric_distort_hsv
  - /aug@steps.normalize: normalize
  - /aug@steps.pad: segmentation_pad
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
