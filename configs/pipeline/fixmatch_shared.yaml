# FixMatch for dense labels: `image` is the weak view, and `strong` the strong one, pixel for pixel.
# So masks, boxes and points hold for both, and so does a prediction on the weak view.
# Source: kekmodel/FixMatch-pytorch, dataset/cifar.py and dataset/randaugment.py.
# Departures:
# - Those of fixmatch.
# - The flip and the crop are drawn once, and the strong view's operations leave out the five that move it.
defaults:
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.crop: fixmatch_crop
  - /aug@steps.views: weak_and_strong
  - /aug@steps.views.strong.color: fixmatch_colors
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
