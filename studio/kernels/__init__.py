"""Kernels speed up the model's operations, with int8 on a CPU and Triton on a GPU."""
