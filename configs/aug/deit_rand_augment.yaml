# timm's rand-m9-mstd0.5-inc1
defaults: [rand_augment, _self_]
variant: timm
magnitude: 9
magnitude_std: 0.5
interpolation: bicubic
fill: [124, 116, 104]
