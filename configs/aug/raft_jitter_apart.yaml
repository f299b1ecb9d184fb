defaults:
  - sequence
  - /aug@steps.first: raft_jitter
  - /aug@steps.second: raft_jitter
  - _self_
steps:
  first: {only: [image]}
  second: {only: [image2]}
