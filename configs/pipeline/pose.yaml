# Top-down pose on COCO's 17 keypoints: one person, warped onto 256×192. For another skeleton, change the
# flip_pairs below.
# Source: open-mmlab/mmpose,
# configs/body_2d_keypoint/topdown_heatmap/coco/td-hm_hrnet-w32_8xb64-210e_coco-256x192.py.
# Departures:
# - One person is drawn from each image; the source has a sample for each person.
# - Points are continuous, so a mirror takes x to W - x, not to W - 1 - x.
# - The warp is antialiased. Heat maps are training targets, and are left to the model.
defaults:
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.crop: pose_crop
  - /aug@steps.color: none
  - /aug@steps.normalize: normalize
  - _self_

_target_: augkit.Pipeline
fields:
  keypoints:
    _target_: augkit.Keypoints
    flip_pairs: [[1, 2], [3, 4], [5, 6], [7, 8], [9, 10], [11, 12], [13, 14], [15, 16]]
size: [256, 192]
seed: 0
epochs: null
before: {}
device: cpu
mode: graph
