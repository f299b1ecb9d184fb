# MAE's pre-training. deit is its fine-tuning, and deit_eval its evaluation.
# Source: facebookresearch/mae, main_pretrain.py and models_mae.py.
# Departures: none.
# The source draws its mask in the model. aug@pipeline.steps.mask=patch_mask draws it here, as
# `image_patch_mask`: 14×14 booleans, true for the 147 hidden patches.
defaults:
  - /aug@steps.crop: mae_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.normalize: normalize
  - /aug@steps.mask: none
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
