defaults: [solarize, _self_]
p: 0.2
