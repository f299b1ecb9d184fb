defaults: [color_jitter, _self_]
brightness: 0.4
contrast: 0.4
saturation: 0.4
hue: 0.159
