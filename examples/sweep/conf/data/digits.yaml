# scikit-learn's 8×8 digits. With few to train on, augmentation has something to add.
train:
  _target_: sweep_data.digits
  start: 0
  stop: 300
test:
  _target_: sweep_data.digits
  start: 1000
  stop: null
