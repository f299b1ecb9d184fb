# Evaluation for cifar.
# Source: uoguelph-mlrg/Cutout, train.py.
# Departures:
# - The crop is added, so that the output is always of `size`. It leaves a 32×32 image as it is.
defaults:
  - /aug@steps.crop: center_crop
  - /aug@steps.normalize: cifar_normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: 32
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
