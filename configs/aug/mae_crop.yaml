defaults: [bicubic_crop, _self_]
scale: [0.2, 1.0]
