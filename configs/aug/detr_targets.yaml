defaults: [detection_targets, _self_]
model: detr
