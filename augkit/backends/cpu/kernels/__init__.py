"""The CPU kernels. `task.py` says how they are called."""
