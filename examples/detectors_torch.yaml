defaults:
  - pipeline@mask_rcnn.train: lsj_copy_paste
  - pipeline@mask_rcnn.predict: detr_eval
  - pipeline@detr.train: detr
  - pipeline@detr.predict: detr_eval
  - override aug@mask_rcnn.train.steps.normalize: detection_targets
  - override aug@mask_rcnn.predict.steps.normalize: record_transform
  - override aug@mask_rcnn.predict.steps.boxes: detection_targets
  - override aug@detr.train.steps.boxes: detr_targets
  - override aug@detr.predict.steps.boxes: detr_targets
  - override hydra/job_logging: none
  - _self_

seed: 0 # of the weights, the order of the samples and the draws
annotations: null # a COCO file
size: 64

mask_rcnn:
  train:
    size: ${size}
    seed: ${augkit.seed_of:torch}
  predict:
    size: ${size}
detr:
  train:
    size: ${size}
    seed: ${augkit.seed_of:torch}
  predict:
    size: ${size}
    steps:
      record: record_transform

hydra:
  output_subdir: null
  run:
    dir: .
