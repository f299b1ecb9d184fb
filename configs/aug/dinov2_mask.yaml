defaults: [block_mask, _self_]
masked_share: 0.5
only: [global_1, global_2]
