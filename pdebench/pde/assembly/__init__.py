"""Assembly of any UFL form, with one sample in each SIMD lane."""
