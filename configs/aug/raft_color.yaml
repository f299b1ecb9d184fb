defaults:
  - one_of
  - /aug@steps.shared: raft_jitter
  - /aug@steps.apart: raft_jitter_apart
  - _self_
weights: {shared: 0.8, apart: 0.2}
