defaults:
  - pipeline: imagenet
  - pipeline@evaluation: imagenet_eval
  - source: table
  - override hydra/job_logging: none
  - _self_

seed: 0 # of the weights, the order of the samples and the draws
folder: classifier # for the checkpoints and the painted pictures
epochs: 3
batch_size: 8
kill_at_step: null

pipeline:
  size: 32
  seed: ${augkit.seed_of:lightning}
evaluation:
  size: 32
source:
  table: ${folder}/labels.csv
  label: label

hydra:
  output_subdir: null
  run:
    dir: .
