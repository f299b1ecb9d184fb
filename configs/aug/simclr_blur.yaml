defaults: [gaussian_blur, _self_]
kernel_size: 23
sigma: [0.1, 2.0]
border: constant
p: 0.5
