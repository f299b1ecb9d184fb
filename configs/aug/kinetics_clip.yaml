defaults: [sample_clip, _self_]
frames: 32
stride: 2
fps: 30
