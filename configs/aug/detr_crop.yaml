defaults: [random_size_crop, _self_]
min_size: '${augkit.scaled:384,800}'
max_size: '${augkit.scaled:600,800}'
