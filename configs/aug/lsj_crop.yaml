defaults: [large_scale_jitter, _self_]
scale_range: [0.1, 2.0]
fill: [123, 117, 104]
