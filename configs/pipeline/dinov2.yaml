# DINOv2: `image` becomes `global_1` and `global_2` of 224×224, and `local`, eight views of 96×96.
# `global_1_patch_mask` and `global_2_patch_mask` are 14×14 booleans, true where a patch is hidden.
# Source: facebookresearch/dinov2, dinov2/data/augmentations.py, masking.py and collate.py.
# Departures:
# - Half of a batch's global views are masked, as there, but always one of each sample's two. Each draws its
#   ratio from all of 0.1 to 0.5; the source cuts that range into a part for each mask of the batch.
# The blur's chances are those that the source's code gives: 0, 0.9 and 0.5. It states 1, 0.1 and 0.5.
# For ViT-g/14, set steps.mask.patch_size=14 and steps.views.views.local.steps.crop.size=98.
# Masks, boxes, points and per-object values are dropped. The label stays.
defaults:
  - /aug@steps.views: unlabelled_views
  - /aug@steps.views.views.global_1.steps.crop: dinov2_global_crop
  - /aug@steps.views.views.global_1.steps.flip: horizontal_flip
  - /aug@steps.views.views.global_1.steps.color: dino_jitter
  - /aug@steps.views.views.global_1.steps.gray: occasional_grayscale
  - /aug@steps.views.views.global_1.steps.blur: none
  - /aug@steps.views.views.global_2.steps.crop: dinov2_global_crop
  - /aug@steps.views.views.global_2.steps.flip: horizontal_flip
  - /aug@steps.views.views.global_2.steps.color: dino_jitter
  - /aug@steps.views.views.global_2.steps.gray: occasional_grayscale
  - /aug@steps.views.views.global_2.steps.blur: dinov2_blur
  - /aug@steps.views.views.global_2.steps.solarize: dino_solarize
  - /aug@steps.views.views.local.steps.crop: dinov2_local_crop
  - /aug@steps.views.views.local.steps.flip: horizontal_flip
  - /aug@steps.views.views.local.steps.color: dino_jitter
  - /aug@steps.views.views.local.steps.gray: occasional_grayscale
  - /aug@steps.views.views.local.steps.blur: dinov2_local_blur
  - /aug@steps.normalize: normalize
  - /aug@steps.mask: dinov2_mask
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
