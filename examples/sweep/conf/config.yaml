defaults:
  - data: digits
  - pipeline: digits
  - pipeline@evaluation: digits_eval
  - _self_
  - override hydra/callbacks: sweep_table

seed: 0  # of the weights, the order of the samples and the draws
epochs: 10
batch_size: 64
learning_rate: 0.01
width: 16  # channels of the first convolution
num_classes: 10
threads: 1  # of the loader, and of torch

pipeline:
  seed: ${seed}
  epochs: ${epochs}
