defaults: [fixmatch_rand_augment, _self_]
geometric: false
