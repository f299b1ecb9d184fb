defaults: [shortest_side, _self_]
crop_fraction: 0.9655  # 232 for a crop of 224
