defaults: [random_resized_crop, _self_]
scale: [0.4, 1.0]
interpolation: bicubic
