# Evaluation for imagenet: the short side to 256, then the central 224×224.
# Source: pytorch/vision, references/classification/presets.py.
# Departures: none.
defaults:
  - /aug@steps.resize: imagenet_eval_resize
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
