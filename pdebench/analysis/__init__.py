"""Subspaces, intervals, the linear check and surrogates: arrays in, frozen results out."""
