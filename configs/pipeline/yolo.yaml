# YOLOv8: floats from 0 to 1. Set `epochs` to the length of the run, as mosaic stops for the last ten.
# Source: ultralytics/ultralytics 8.2.0, ultralytics/cfg/default.yaml and ultralytics/data/augment.py.
# Departures:
# - Mosaic's partners come from the batch, not from the images loaded last.
# - Resampling is antialiased. Without mosaic there is no letterbox, since the crop centres and fills by
#   itself.
# - Boxes keep their field's format, and need a tenth of their area also where there are polygons.
# - The slot extras is empty. Fill it with yolo_extras for what the source does where Albumentations is
#   installed.
defaults:
  - /aug@steps.resize: longest_side
  - /aug@steps.mix: yolo_mosaic
  - /aug@steps.crop: affine_crop
  - /aug@steps.extras: none
  - /aug@steps.color: hsv_gains
  - /aug@steps.flip: horizontal_flip
  - /aug@steps.normalize: to_dtype
  - _self_

_target_: augkit.Pipeline
fields: null
size: 640
seed: 0
epochs: 100
before: {}
device: cpu
mode: graph
