defaults: [random_shortest_size, _self_]
min_size: 256
max_size: null
scale_range: [1.0, 1.25]  # up to 320
