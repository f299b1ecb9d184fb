defaults: [convert_boxes, _self_]
format: cxcywh
normalized: true
relative_to: image
