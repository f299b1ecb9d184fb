# ImageNet, as torchvision trained ResNet-50's V2 weights.
# Source: pytorch/vision, references/classification/presets.py.
# Departures:
# - The labels are smoothed here, not in the loss, so do not smooth them again.
# - A sample's partner for mixing is drawn from its batch; the source rolls the batch by one.
# - The four repeats of each image are sampling, which is left to the loader.
# With other than 1000 classes, set steps.mix.num_classes.
defaults:
  - /aug@steps.crop: random_resized_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.color: trivial_augment
  - /aug@steps.normalize: normalize
  - /aug@steps.erase: imagenet_v2_erasing
  - /aug@steps.mix: imagenet_v2_mix
  - /aug@steps.smooth: label_smoothing
  - _self_

_target_: augkit.Pipeline
fields: null
size: 176
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
