# What Ultralytics adds where Albumentations is installed.
defaults:
  - sequence
  - /aug@steps.blur: box_blur
  - /aug@steps.median: median_blur
  - /aug@steps.gray: grayscale
  - /aug@steps.clahe: clahe
  - _self_
steps:
  blur: {p: 0.01}
  median: {p: 0.01}
  gray: {p: 0.01}
  clahe: {p: 0.01}
