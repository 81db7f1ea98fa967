"""Slow flow of a fluid of uneven viscosity along a channel, in dimensionless units."""

import ufl

import pdebench as pb


def residual(solution, test, w):
    (u, p), (v, q) = ufl.split(solution), ufl.split(test)  # p > 0 compresses
    stress = 2 * ufl.exp(w.log_mu) * ufl.sym(ufl.grad(u)) - p * ufl.Identity(2)
    return (ufl.inner(stress, ufl.grad(v)) - q * ufl.div(u)) * w.dx


model = pb.PDE(
    residual,
    mesh=12,
    element=[("P", 2, (2,)), ("P", 1)],  # Taylor-Hood: the velocity, then the pressure
    inputs={"log_mu": pb.RandomField(length=0.3, variance=0.25, terms=20)},
    dirichlet={  # ((u₁, u₂), p), where None leaves one free
        "left": ((lambda x: 4 * x[1] * (1 - x[1]), 0), None),
        "right": ((None, 0), None),  # no normal stress, which sets the level of p
        "top": ((0, 0), None),
        "bottom": ((0, 0), None),
    },
    outputs={
        "inlet_pressure": lambda solution, w: solution[2] * w.ds("left"),
        "centre_speed": pb.Output((0.5, 0.5), component=0),
    },
)

if __name__ == "__main__":
    run = pb.sample(model)
    for name, mean, std in zip(run.output_names, run.mean, run.std, strict=True):
        print(f"{name}: {mean:.2f} ± {std:.2f}")
    print("reliable:", run.reliable)
