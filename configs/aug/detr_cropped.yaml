defaults:
  - sequence
  - /aug@steps.shrink: detr_shrink
  - /aug@steps.crop: detr_crop
  - /aug@steps.resize: detr_resize
  - _self_
