defaults: [cifar_cutout, _self_]
fill: 127
