defaults: [erasing, _self_]
p: 0.25
scale: [0.02, 0.333333]
ratio: [0.3, 3.333333]
value: random
