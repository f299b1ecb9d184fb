defaults:
  - one_of
  - /aug@steps.whole: detr_resize
  - /aug@steps.cropped: detr_cropped
  - _self_
