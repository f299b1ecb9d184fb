# ImageNet, as DeiT was trained.
# Source: facebookresearch/deit, main.py and datasets.py, with timm's transforms.
# Departures:
# - A sample's partner for mixing is drawn from its batch; the source reverses the batch.
# - The three repeats of each image are sampling, which is left to the loader.
# With other than 1000 classes, set steps.mix.num_classes. The fill of steps.color is for uint8 images.
defaults:
  - /aug@steps.crop: bicubic_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.color: deit_rand_augment
  - /aug@steps.normalize: normalize
  - /aug@steps.erase: deit_erasing
  - /aug@steps.mix: deit_mix
  - /aug@steps.smooth: label_smoothing
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
