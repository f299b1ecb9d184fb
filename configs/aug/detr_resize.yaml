defaults: [random_shortest_size, _self_]
min_size: '${augkit.scaled:[480,512,544,576,608,640,672,704,736,768,800],800}'
max_size: '${augkit.scaled:1333,800}'
