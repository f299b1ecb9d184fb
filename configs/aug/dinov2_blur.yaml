defaults: [gaussian_blur, _self_]
kernel_size: 9
sigma: [0.1, 2.0]
p: 0.9
