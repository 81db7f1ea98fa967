"""Newton's method, time steps and the adjoint, written once for both back ends."""
