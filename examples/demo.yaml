defaults:
  - pipeline: imagenet
  - source: shapes
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled
  - _self_

samples: 256
batch_size: 32
picture: demo.png

hydra:
  run:
    dir: .
  output_subdir: null
