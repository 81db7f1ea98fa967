"""A pollutant in a channel whose bed absorbs it. Units are m, s and g/m³."""

import numpy as np
import ufl

import pdebench as pb


def residual(u, v, w):
    height = w.x[1]
    velocity = w.speed * 4 * height * (1 - height)  # to the right
    diffusion = ufl.exp(w.log_k) * ufl.dot(ufl.grad(u), ufl.grad(v))
    return (diffusion + velocity * u.dx(0) * v) * w.dx


model = pb.PDE(
    residual,
    mesh=64,
    inputs={
        "log_k": pb.RandomField(length=0.3, variance=0.25, terms=20, mean=np.log(0.05)),
        "speed": [0.5, 2],  # uniform between these, at half height
    },
    # Nothing diffuses through the sides that are not named.
    dirichlet={"left": lambda x: np.sin(np.pi * x[1]) ** 2, "bottom": 0},
    outputs={"outlet": lambda u, w: u * w.ds("right")},  # a mean, as the side is 1 m
)

if __name__ == "__main__":
    run = pb.sample(model)
    share = run.space.eigenvectors[-1, 0] ** 2
    print(f"outlet: {run.mean:.3f} ± {run.std:.3f} g/m³")
    print(f"the speed's share of the leading direction: {share:.1f}")
    print("reliable:", run.reliable)
