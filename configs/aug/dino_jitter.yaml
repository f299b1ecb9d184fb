defaults: [color_jitter, _self_]
brightness: 0.4
contrast: 0.4
saturation: 0.2
hue: 0.1
p: 0.8
