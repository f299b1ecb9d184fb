defaults: [random_shortest_size, _self_]
min_size: '${augkit.scaled:512,512}'
max_size: '${augkit.scaled:2048,512}'
scale_range: [0.5, 2.0]
