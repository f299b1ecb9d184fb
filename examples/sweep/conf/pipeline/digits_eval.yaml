defaults:
  - /aug@steps.resize: shortest_side
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
size: 16
