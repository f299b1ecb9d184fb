# DETR: images of many sizes, and boxes as cxcywh in shares of their own image. `size` is the largest short
# side.
# Source: facebookresearch/detr, datasets/coco.py and datasets/transforms.py.
# Departures:
# - A box leaves when a side is under one pixel, not only when it is empty.
# - Crowds stay. The source drops them as it loads: source.crowds=false
# For the DETR family of transformers, without crowds: aug@pipeline.steps.boxes=detr_targets
defaults:
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.crop: detr_whole_or_cropped
  - /aug@steps.color: none
  - /aug@steps.normalize: normalize
  - /aug@steps.boxes: detr_boxes
  - _self_

_target_: augkit.Pipeline
fields: null
size: 800
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
