# SlowFast on Kinetics: 32 frames at stride 2, the short side to 256-320, a crop of 224 and a flip.
# Source: facebookresearch/SlowFast, configs/Kinetics/SLOWFAST_8x8_R50.yaml and slowfast/datasets/.
# Departures: the frames are exactly 2 apart, where the source spreads 32 over 64. Shrinking is antialiased.
# The clip is the fast pathway; the slow one is 8 of its frames, which the model picks.
defaults:
  - /aug@steps.clip: kinetics_clip
  - /aug@steps.resize: kinetics_resize
  - /aug@steps.crop: random_crop
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.normalize: kinetics_normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: 224
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
