"""The fast case of a PDE: steady diffusion through exp of one random field, which the edge solvers take."""
