# Any of augkit's sources: data.train.root=..., or another kind with source@data.train=tfrecord.
defaults:
  - /source@train: image_folder
  - /source@test: image_folder
