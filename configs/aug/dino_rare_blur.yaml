defaults: [dino_blur, _self_]
p: 0.1
