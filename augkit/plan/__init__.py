"""What the engine and the backends agree on, as plain data. Nothing here imports numba."""
