# Ends a sweep with a table of what its jobs returned. Jobs that differ only in `repeats` share a row.
sweep_table:
  _target_: augkit.config.sweep_table.SweepTable
  repeats: [seed]
