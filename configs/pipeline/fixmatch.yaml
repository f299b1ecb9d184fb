# FixMatch on CIFAR-10, for the unlabelled images: `image` is the weak view, and `strong` the strong one.
# Source: kekmodel/FixMatch-pytorch, dataset/cifar.py and dataset/randaugment.py.
# Departures:
# - The cutout is a square around its centre, cut off at the edges. The source shifts it inwards at the top
#   and left, and paints one more row and column.
# A mask moves with each view, as `mask` and `strong_mask`. In fixmatch_shared the views share their geometry.
defaults:
  - /aug@steps.views: weak_and_strong
  - /aug@steps.views.weak.flip: horizontal_flip
  - /aug@steps.views.weak.crop: fixmatch_crop
  - /aug@steps.views.strong.flip: horizontal_flip
  - /aug@steps.views.strong.crop: fixmatch_crop
  - /aug@steps.views.strong.color: fixmatch_rand_augment
  - /aug@steps.views.strong.erase: fixmatch_cutout
  - /aug@steps.normalize: fixmatch_normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: 32
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
