# CIFAR-10 with Cutout.
# Source: uoguelph-mlrg/Cutout, train.py.
# Departures: none.
# For CIFAR-100, set steps.erase.length=8.
defaults:
  - /aug@steps.crop: cifar_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.color: none
  - /aug@steps.normalize: cifar_normalize
  - /aug@steps.erase: cifar_cutout
  - /aug@steps.mix: none
  - _self_

_target_: augkit.Pipeline
fields: null
size: 32
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
