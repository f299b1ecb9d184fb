defaults: [random_resized_crop, _self_]
interpolation: bicubic
