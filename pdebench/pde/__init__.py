"""Meshes, random fields and the diffusion problem."""
