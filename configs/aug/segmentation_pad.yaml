defaults: [pad_to_size, _self_]
exact: true
