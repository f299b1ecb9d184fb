_target_: augkit.translation.albumentations.pipeline.AlbumentationsPipeline
steps:
  with_labels:
    _target_: augkit.translation.albumentations.adapters.labels.with_labels
    steps:
      random_crop:
        _target_: augkit.augmentations.random_crop
        size:
        - 14
        - 16
        padding: null
        pad_if_needed: false
        fill: 0.0
        padding_mode: constant
        p: 1.0
      filter_boxes:
        _target_: augkit.translation.albumentations.adapters.labels.filter_boxes
        min_area: 0.0
        min_width: 0.0
        min_height: 0.0
        max_accept_ratio: null
        p: 1.0
      horizontal_flip:
        _target_: augkit.augmentations.horizontal_flip
        p: 0.5
      filter_boxes_2:
        _target_: augkit.translation.albumentations.adapters.labels.filter_boxes
        min_area: 0.0
        min_width: 0.0
        min_height: 0.0
        max_accept_ratio: null
        p: 1.0
      gamma:
        _target_: augkit.augmentations.gamma
        gamma_limit:
        - 80.0
        - 120.0
        only: null
        p: 1.0
      to_dtype:
        _target_: augkit.augmentations.to_dtype
        dtype: float32
        scale: true
        only: null
        p: 1.0
    box_labels:
    - labels
    keypoint_labels: []
    min_visibility: 0.2
    min_area: 0.0
    min_width: 0.0
    min_height: 0.0
    max_accept_ratio: null
    clip: false
    filter_invalid_bboxes: false
    remove_invisible: false
    p: 1.0
fields:
  bboxes:
    _target_: augkit.translation.kinds.BoxRows
    format: pascal_voc
    objects: false
    dtype: null
    shape: null
  labels:
    _target_: augkit.Value
    dtype: null
    shape: null
seed: 6
size: null
epochs: null
device: cpu
mode: graph
