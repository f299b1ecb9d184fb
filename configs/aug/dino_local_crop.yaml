defaults: [random_resized_crop, _self_]
size: '${augkit.scaled:96,224}'
scale: [0.05, 0.4]
interpolation: bicubic
