# Optuna searches for a policy: python examples/sweep/train_torch.py -m --config-name search
defaults:
  - config
  - _self_
  - override hydra/sweeper: optuna

# Trials are scored on digits that neither training nor the final test uses.
data:
  test:
    start: 300
    stop: 1000

hydra:
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
    params:
      aug@pipeline.steps.warp: choice(none, affine)
      pipeline.steps.warp.degrees: range(0, 30, step=5)
      aug@pipeline.steps.erase: choice(none, erasing)
      pipeline.steps.erase.p: choice(0.25, 0.5, 1.0)
