"""A wall, heated on the left and kept cool on the right. Units are m, days and °C."""

import numpy as np
import ufl

import pdebench as pb


def residual(u, v, w):
    rate = (u - w.previous) / w.dt  # one step of backward Euler
    conduction = ufl.exp(w.log_k) * ufl.dot(ufl.grad(u), ufl.grad(v))
    return (rate * v + conduction) * w.dx - w.heating * v * w.ds("left")


model = pb.PDE(
    residual,
    mesh=32,
    inputs={
        "log_k": pb.RandomField(length=0.3, variance=0.25, terms=20, mean=np.log(0.07)),
        "heating": "2 ± 10%",  # the flux that enters, over the heat capacity of 1 m³
    },
    dirichlet={"right": 10},
    steps=50,
    end=10,
    initial=10,
    outputs={
        "average": lambda u, w: u * w.dx,  # at the end
        "face": pb.Output((0, 0.5), time=[2, 10]),
    },
)

if __name__ == "__main__":
    run = pb.sample(model)
    for name, mean, std in zip(run.output_names, run.mean, run.std, strict=True):
        print(f"{name}: {mean:.1f} ± {std:.1f} °C")
    print("reliable:", run.reliable)
