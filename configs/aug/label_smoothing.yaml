defaults: [one_hot, _self_]
smoothing: 0.1
num_classes: ${oc.select:..mix.num_classes,1000}
