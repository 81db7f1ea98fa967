"""A concrete block in plane strain, clamped and loaded. Units are m and MPa."""

import numpy as np
import ufl

import pdebench as pb

POISSON = 0.2
TRACTION = ufl.as_vector([0, -1])  # the second axis points up, so this pulls down


def residual(u, v, w):
    strain = ufl.sym(ufl.grad(u))
    swelling = POISSON / (1 - 2 * POISSON) * ufl.tr(strain) * ufl.Identity(2)
    stress = ufl.exp(w.log_E) / (1 + POISSON) * (strain + swelling)
    return ufl.inner(stress, ufl.grad(v)) * w.dx - ufl.dot(TRACTION, v) * w.ds("right")


model = pb.PDE(
    residual,
    mesh=64,
    element=("P", 1, (2,)),  # u is the displacement, a vector
    inputs={
        "log_E": pb.RandomField(length=0.3, variance=0.09, terms=20, mean=np.log(30_000)),
    },
    dirichlet={"left": (0, 0)},
    outputs={"sag": lambda u, w: -1e6 * u[1] * w.ds("right")},  # the mean drop, in µm
)

if __name__ == "__main__":
    run = pb.sample(model)
    print(f"sag: {run.mean:.0f} ± {run.std:.0f} µm")
    print("active dimension:", run.space.dimension)
    print("reliable:", run.reliable)
