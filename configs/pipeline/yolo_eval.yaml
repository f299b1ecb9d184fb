# Evaluation for yolo: a centred letterbox.
# Source: ultralytics/ultralytics 8.2.0, ultralytics/cfg/default.yaml and ultralytics/data/augment.py.
# Departures:
# - Every image is padded to the full square; the source pads a batch only as far as it needs.
defaults:
  - /aug@steps.resize: letterbox
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
fields: null
size: 640
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
