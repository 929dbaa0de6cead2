"""What makes a CPU fast: int8 weights, and kernels that numba compiles for the processor."""
