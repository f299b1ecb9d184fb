# Evaluation for kinetics: 10 clips times 3 crops of 256, as clips × crops × frames × height × width × 3.
# Source: facebookresearch/SlowFast, configs/Kinetics/SLOWFAST_8x8_R50.yaml and slowfast/datasets/.
# Departures: those of kinetics, and the last clip ends with the video, where the source's stops a tenth short.
defaults:
  - /aug@steps.clip: kinetics_eval_clips
  - /aug@steps.resize: shortest_side
  - /aug@steps.crop: three_crop
  - /aug@steps.normalize: kinetics_normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: 256
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
