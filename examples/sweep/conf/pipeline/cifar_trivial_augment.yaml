# The recipe `cifar` with its colour slot filled. As a file, it can be swept against other recipes.
defaults:
  - cifar
  - override /aug@steps.color: trivial_augment
