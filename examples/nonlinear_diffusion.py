"""A heated plate that conducts better where it is hot, in dimensionless units."""

import ufl

import pdebench as pb


def residual(u, v, w):
    k = ufl.exp(w.log_k) * (1 + u**2)
    # Heat that enters has a minus sign: `heat` throughout, and a flux of 1 at the top.
    return (k * ufl.dot(ufl.grad(u), ufl.grad(v)) - w.heat * v) * w.dx - v * w.ds("top")


model = pb.PDE(
    residual,
    mesh=64,
    inputs={"log_k": pb.RandomField(length=0.3, terms=20), "heat": [5, 15]},
    dirichlet={"left": 0},  # the right side and the bottom are insulated
    outputs={"average": lambda u, w: u * w.dx, "centre": (0.5, 0.5)},
)

if __name__ == "__main__":
    run = pb.sample(model)
    for name, mean, std in zip(run.output_names, run.mean, run.std, strict=True):
        print(f"{name}: {mean:.2f} ± {std:.2f}")
    print("reliable:", run.reliable)
