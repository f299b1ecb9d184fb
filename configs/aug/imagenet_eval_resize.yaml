defaults: [shortest_side, _self_]
crop_fraction: 0.875  # 256 for a crop of 224
