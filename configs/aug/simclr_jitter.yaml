defaults: [color_jitter, _self_]
brightness: 0.8
contrast: 0.8
saturation: 0.8
hue: 0.2
p: 0.8
