defaults: [mean_erasing, _self_]
only: [image2]
