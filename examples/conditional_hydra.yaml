defaults:
  - _self_
  - override hydra/job_logging: none

# Each entry becomes a functools.partial. Reorder, repeat or tune them from the command line.
augmentations:
  - _target_: ${module}.horizontal_flip
    probability: 0.5
    indices: [0, 1, 3] # the image, the boxes and the masks
  - _target_: ${module}.resize
    probability: 0.3
    size: [256, 320]
    indices: [0, 3] # normalized boxes stay right under a resize

module: __main__
seed: 0
count: 32
batch_size: 8

hydra:
  output_subdir: null
  run:
    dir: .
