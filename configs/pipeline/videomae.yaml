# VideoMAE's pre-training on Kinetics. For Something-Something, set pipeline.steps.clip.stride=2.
# Source: MCG-NJU/VideoMAE, datasets.py, transforms.py and masking_generator.py.
# Departures: a video shorter than the clip repeats its last frame. `video_tube_mask` is 8×14×14 booleans,
# true for the 176 hidden patches of each time step; the source has it flat.
defaults:
  - /aug@steps.clip: sample_clip
  - /aug@steps.crop: multi_scale_crop
  - /aug@steps.normalize: normalize
  - /aug@steps.mask: tube_mask
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
