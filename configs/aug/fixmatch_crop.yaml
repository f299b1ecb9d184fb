defaults: [random_crop, _self_]
padding: '${augkit.scaled:4,32}'
padding_mode: reflect
