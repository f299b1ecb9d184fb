defaults: [zoom_out, _self_]
side_range: [1.0, 4.0]
fill: [123, 117, 104]
p: 0.5
