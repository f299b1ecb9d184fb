defaults: [object_crop, _self_]
choose: first
