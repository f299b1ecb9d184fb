defaults: [object_crop, _self_]
half_body_p: 0.3
shift: 0.16
shift_p: 0.3
scale: 0.5
degrees: 80
rotate_p: 0.6
