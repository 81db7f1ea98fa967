"""Assembly and linear solves: on SIMD lanes, or by DOLFINx and PETSc."""
