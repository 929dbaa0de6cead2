"""Fast forms of the model's operations: int8 on a CPU, and fused Triton kernels on a GPU."""
