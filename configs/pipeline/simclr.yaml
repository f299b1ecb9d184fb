# SimCLR: `image` becomes two views, 2×224×224×3, as floats from 0 to 1.
# Source: google-research/simclr, tf2/data_util.py.
# Departures:
# - The crop is torchvision's: 10 tries, not 100, and a log-uniform aspect ratio. Its area starts at 0.1,
#   where the source draws from 0.08 and refuses what is under 0.1.
# - The resize is antialiased, and contrast and saturation are Pillow's, not TensorFlow's.
# - The blur's deviation is drawn for each view, not once a batch, and its kernel does not follow `size`.
# - Values are scaled to floats last, not first.
# Masks, boxes, points and per-object values are dropped. The label stays.
# For CIFAR, set size=32, halve the four strengths of the slot color, and drop the slot blur.
defaults:
  - /aug@steps.views: unlabelled_views
  - /aug@steps.views.views.image.steps.crop: simclr_crop
  - /aug@steps.views.views.image.steps.flip: horizontal_flip
  - /aug@steps.views.views.image.steps.color: simclr_jitter
  - /aug@steps.views.views.image.steps.gray: occasional_grayscale
  - /aug@steps.views.views.image.steps.blur: simclr_blur
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
steps:
  views:
    views:
      image:
        count: 2
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
