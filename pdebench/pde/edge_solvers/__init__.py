"""The solvers of the diffusion problem: from x to the coefficient, u, the adjoint, f and its gradient."""
