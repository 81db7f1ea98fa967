"""What depends on the values: kernels that factor one matrix in each SIMD lane, and solve with it."""
