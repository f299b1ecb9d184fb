# NumPy archives with Keras's names for their members. `files` is a glob.
files: ???
train:
  _target_: sweep_data.archives
  files: ${..files}
  image: x_train
  label: y_train
test:
  _target_: sweep_data.archives
  files: ${..files}
  image: x_test
  label: y_test
