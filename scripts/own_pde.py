"""A user's own PDE, checked against its exact solution. check-installs and check-image run it."""

import numpy as np
import ufl

import pdebench as pb


def residual(u, v, w):
    return (w.k * ufl.dot(ufl.grad(u), ufl.grad(v)) - w.heat * v) * w.dx


# The solution is heat (x - x²/2) / k, which elements of degree 2 hold exactly.
inputs = {"k": [1, 3], "heat": [5, 7]}
model = pb.PDE(
    residual, mesh=4, element=("P", 2), inputs=inputs, dirichlet={"left": 0}, outputs={"end": (1, 0.5)}
)
run = pb.sample(model, samples=64)

# Each input's range is 2 wide, so its normalised unit is its own.
k, heat = (run.x + np.array([2, 6])).T
np.testing.assert_allclose(run.f, heat / (2 * k), rtol=1e-9)
np.testing.assert_allclose(run.gradients.T, [-heat / (2 * k**2), 1 / (2 * k)], rtol=1e-9)
