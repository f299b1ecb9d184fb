defaults: [vertical_flip, _self_]
p: 0.1
