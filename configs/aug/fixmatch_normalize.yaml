defaults: [normalize, _self_]
mean: [0.4914, 0.4822, 0.4465]
std: [0.2471, 0.2435, 0.2616]
