defaults: [grayscale, _self_]
p: 0.2
