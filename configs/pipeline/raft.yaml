# RAFT on FlyingChairs: `image` and `image2` are the two frames, and `flow` leads from the first to the second.
# Source: princeton-vl/RAFT, core/utils/augmentor.py and train_standard.sh. docs/flow.md has the later stages.
# Departures:
# - Frames that share their jitter each keep their own mean for the contrast.
# - Unknown flow is NaN, not a validity map. Sparse flow keeps its density when it is enlarged.
# - A picture that is not resized and is smaller than the crop is padded, with unknown flow.
defaults:
  - /aug@steps.color: raft_color
  - /aug@steps.erase: raft_eraser
  - /aug@steps.resize: scale_and_stretch
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.vertical_flip: raft_vertical_flip
  - /aug@steps.crop: random_crop
  - _self_

_target_: augkit.Pipeline
fields:
  image2: Image
size: [368, 496]
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
