defaults:
  - pipeline: imagenet
  - pipeline@evaluation: imagenet_eval
  - override hydra/job_logging: none
  - _self_

seed: 0 # of the weights, the order of the samples and the draws
epochs: 3
steps_per_epoch: 10
batch_size: 16

pipeline:
  size: 16
  seed: ${augkit.seed_of:keras}
evaluation:
  size: 16

hydra:
  output_subdir: null
  run:
    dir: .
