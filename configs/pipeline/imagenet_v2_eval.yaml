# Evaluation for imagenet_v2: the short side to 232, then the central 224×224.
# Source: pytorch/vision, torchvision/models/resnet.py.
# Departures: none.
defaults:
  - /aug@steps.resize: imagenet_v2_eval_resize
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
