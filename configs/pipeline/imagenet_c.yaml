# ImageNet-C, made as the pictures are read: one corruption at one severity. Severity 0 is the clean picture.
# A robustness table is one multirun:
#   -m pipeline.steps.corrupt.corruption=fog,snow,frost pipeline.steps.corrupt.severity=1,2,3,4,5
# Source: hendrycks/robustness, ImageNet-C/create_c/make_imagenet_c.py.
# Departures: frost is generated, where the original lays photographs of frost over the picture. The draws are
#   not those of the published files, so scores are near the published ones and not equal to them. Snow always
#   blends towards 1.5 gray + 0.5, also where a pure colour is brighter. Water drops are smoothed by Gaussians and
#   not boxes. `saturate` leaves exactly gray pixels gray. Pixelating weighs the pixels that a box
#   cuts by their area. Results are rounded, where the original cuts off.
defaults:
  - /aug@steps.resize: imagenet_eval_resize
  - /aug@steps.crop: center_crop
  - /aug@steps.corrupt: corrupt
  - /aug@steps.save: imagenet_c_jpeg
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
