defaults: [dinov2_blur, _self_]
p: 0.5
