"""Sparse Cholesky with one sample in each SIMD lane."""
