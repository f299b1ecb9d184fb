defaults: [erasing, _self_]
p: 0.1
