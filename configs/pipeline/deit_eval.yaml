# Evaluation for deit: the short side to 256, bicubic, then the central 224×224.
# Source: facebookresearch/deit, main.py and datasets.py, with timm's transforms.
# Departures: none.
defaults:
  - /aug@steps.resize: bicubic_eval_resize
  - /aug@steps.crop: center_crop
  - /aug@steps.normalize: normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
