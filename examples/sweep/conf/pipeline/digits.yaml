# The slots `warp` and `erase` are there to be swept.
defaults:
  - /aug@steps.resize: shortest_side
  - /aug@steps.warp: affine
  - /aug@steps.erase: none
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
size: 16
seed: 0
epochs: null
before: {}
