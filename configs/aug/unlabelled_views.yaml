defaults: [views, _self_]
drop_annotations: true
