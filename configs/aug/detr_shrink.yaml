defaults: [random_shortest_size, _self_]
min_size: '${augkit.scaled:[400,500,600],800}'
max_size: null
