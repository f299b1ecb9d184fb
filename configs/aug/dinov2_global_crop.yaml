defaults: [bicubic_crop, _self_]
scale: [0.32, 1.0]
