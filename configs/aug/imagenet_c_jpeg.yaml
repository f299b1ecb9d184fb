defaults: [jpeg, _self_]
quality: 85  # that of the published files
