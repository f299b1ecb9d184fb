"""The CUDA backend: the same plans, run by CUDA C kernels through cupy."""
