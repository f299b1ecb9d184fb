# Evaluation for pose: the person's box, times 1.25, warped onto 256×192.
# Source: open-mmlab/mmpose,
# configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_hrnet-w32_8xb64-210e_coco-256x192.py.
# Departures:
# - It takes the first person of a sample, so give it a sample for each person.
# - The warp is antialiased. The flip test is left to the model.
defaults:
  - /aug@steps.crop: pose_eval_crop
  - /aug@steps.normalize: normalize
  - _self_

_target_: augkit.Pipeline
fields: null
size: [256, 192]
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
