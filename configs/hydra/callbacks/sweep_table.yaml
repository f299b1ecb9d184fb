# Ends a sweep with its policies, ranked. Jobs that differ only in `repeats` share a row.
sweep_table:
  _target_: augkit.config.sweep_table.SweepTable
  repeats: [seed]
  metric: null  # the first that the jobs return
  better: null  # higher or lower
  baseline: null  # a policy's values or overrides
