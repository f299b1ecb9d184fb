defaults: [mosaic, _self_]
p: {epochs: [0, -10], values: [1, 0], kind: step}
