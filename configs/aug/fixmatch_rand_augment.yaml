defaults: [rand_augment, _self_]
variant: fixmatch
interpolation: nearest
