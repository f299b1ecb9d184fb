# Evaluation for detr: the short side to 800, and the long side to at most 1333.
# Source: facebookresearch/detr, datasets/coco.py and datasets/transforms.py.
# Departures:
# - Crowds stay. The source drops them as it loads: source.crowds=false
# For the DETR family of transformers, without crowds: aug@pipeline.steps.boxes=detr_targets
defaults:
  - /aug@steps.resize: detr_eval_resize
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
