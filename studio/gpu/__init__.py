"""What makes a CUDA device fast: graphs and fused kernels. The CPU runs without them."""
