defaults: [cutout, _self_]
length: '${augkit.scaled:16,32}'
