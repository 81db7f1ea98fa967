"""A confined aquifer between hills and a river, with two wells. Units are m and days."""

from pathlib import Path

import pdebench as pb

# u is the head in m, and a is the transmissivity in m²/day.
model = pb.Diffusion(
    mesh=Path(__file__).parents[1] / "meshes" / "aquifer.msh",
    mean={"sand": 5.3, "gravel": 6.9, "clay": 2.3},  # log of 200, 1,000 and 10 m²/day
    kernel="matern",
    length=800,
    variance=0.5,
    terms=40,
    source=3e-4,  # recharge in m/day, or 110 mm a year
    dirichlet={"river": 20},
    inflow={"hills": 0.3},  # m³/day through each metre of that boundary
    wells=[(1500, 1050, -900), (2100, 1550, -400)],  # m³/day; negative pumps out
    output={
        "north": "point:1100,1750",
        "channel": "point:1750,950",
        "lens": "point:1000,480",
    },
)

if __name__ == "__main__":
    run = pb.sample(model)
    for name, mean, std in zip(run.output_names, run.mean, run.std, strict=True):
        print(f"{name}: {mean:.1f} ± {std:.1f} m")
    print("reliable:", run.reliable)
