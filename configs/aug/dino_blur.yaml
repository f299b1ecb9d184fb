defaults: [gaussian_blur, _self_]
sigma: [0.1, 2.0]
border: edge
