defaults: [normalize, _self_]
mean: 0.45
std: 0.225
