# Evaluation for simclr: the central 0.875 of the short side, as floats from 0 to 1.
# Source: google-research/simclr, tf2/data_util.py.
# Departures:
# - It resizes and then crops, with antialiasing; the source crops first.
defaults:
  - /aug@steps.resize: bicubic_eval_resize
  - /aug@steps.crop: center_crop
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
