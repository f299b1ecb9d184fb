defaults: [random_crop, _self_]
padding: 4
