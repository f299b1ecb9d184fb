# DINO: `image` becomes `global_1` and `global_2` of 224×224, and `local`, eight views of 96×96.
# Source: facebookresearch/dino, main_dino.py.
# Departures:
# - The blur is a true Gaussian, which Pillow approximates with box blurs.
# Masks, boxes, points and per-object values are dropped. The label stays.
defaults:
  - /aug@steps.views: unlabelled_views
  - /aug@steps.views.views.global_1.steps.crop: dino_global_crop
  - /aug@steps.views.views.global_1.steps.flip: horizontal_flip
  - /aug@steps.views.views.global_1.steps.color: dino_jitter
  - /aug@steps.views.views.global_1.steps.gray: occasional_grayscale
  - /aug@steps.views.views.global_1.steps.blur: dino_blur
  - /aug@steps.views.views.global_2.steps.crop: dino_global_crop
  - /aug@steps.views.views.global_2.steps.flip: horizontal_flip
  - /aug@steps.views.views.global_2.steps.color: dino_jitter
  - /aug@steps.views.views.global_2.steps.gray: occasional_grayscale
  - /aug@steps.views.views.global_2.steps.blur: dino_rare_blur
  - /aug@steps.views.views.global_2.steps.solarize: dino_solarize
  - /aug@steps.views.views.local.steps.crop: dino_local_crop
  - /aug@steps.views.views.local.steps.flip: horizontal_flip
  - /aug@steps.views.views.local.steps.color: dino_jitter
  - /aug@steps.views.views.local.steps.gray: occasional_grayscale
  - /aug@steps.views.views.local.steps.blur: dino_local_blur
  - /aug@steps.normalize: normalize
  - _self_

_target_: augkit.Pipeline
steps:
  views:
    views:
      local:
        count: 8
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
