defaults: [shortest_side, _self_]
max_size: '${augkit.scaled:1333,800}'
