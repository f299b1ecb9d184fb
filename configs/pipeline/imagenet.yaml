# ImageNet, as torchvision trained its V1 weights.
# Source: pytorch/vision, references/classification/presets.py.
# Departures: none.
defaults:
  - /aug@steps.crop: random_resized_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.color: none
  - /aug@steps.normalize: normalize
  - /aug@steps.erase: none
  - /aug@steps.mix: none
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
