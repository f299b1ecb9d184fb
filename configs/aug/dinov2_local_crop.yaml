defaults: [dino_local_crop, _self_]
scale: [0.05, 0.32]
