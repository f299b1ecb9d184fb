defaults: [random_resized_crop, _self_]
scale: [0.1, 1.0]
interpolation: bicubic
