defaults: [mixup_or_cutmix, _self_]
mixup_alpha: 0.2
cutmix_alpha: 1.0
