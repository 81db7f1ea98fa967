from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb
from pdebench.report.json_data import run_data
from pdebench.report.run_text import describe_details, describe_model, describe_run

L_SHAPE = Path(__file__).parents[2] / "meshes/l-shape.msh"


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ({}, ["average of u over boundary right", "Source: 1.", "u = 0 on left, bottom, top; no flux"]),
        ({"mesh": L_SHAPE}, ["over boundary output", "u = 0 on dirichlet;"]),
        ({"mesh": L_SHAPE, "output": "domain:foot"}, ["over region foot"]),
        ({"output": "Domain", "source": -2.5}, ["over the domain", "Source: -2.5."]),
        ({"output": "point:0.5,0.25"}, ["u at the point (0.5,0.25)"]),
        ({"output": "top", "dirichlet": "left"}, ["over boundary top", "u = 0 on left;"]),
        (
            {"output": "flux:right", "dirichlet": "left=1,right"},
            ["outward flux through boundary right", "u = 1 on left; u = 0 on right;"],
        ),
    ],
)
def test_the_problem_is_named(settings, parts):
    line = describe_details(pb.Diffusion(**{"mesh": 4, "terms": 2} | settings).details(), 2)[0]
    assert all(part in line for part in parts), line


def test_a_run_whose_details_lack_the_problem_names_it_too():
    run = pb.sample(pb.Diffusion(4, terms=2, source=3), 8, method="mc")
    assert "Source: 3." in describe_run(run)
    details = {key: run.config.details[key] for key in ("kernel", "variance_kept")}
    line = describe_model(replace(run, config=replace(run.config, details=details)))[0]
    assert "boundary right. Source: 3. Boundaries: u = 0 on all sides but the right" in line


@pytest.mark.parametrize(("scales", "has_gap"), [([1, 0.9, 0.8], False), ([1, 0.1, 0.08], True)])
def test_no_dimension_is_suggested_without_a_gap(scales, has_gap):
    model = pb.Function(lambda x: (x**2 @ scales, 2 * x * np.array(scales)), 3)
    run = pb.sample(model, 512)
    assert run_data(run)["has_gap"] is has_gap
    assert ("no real gap" in describe_run(run)) is not has_gap
    assert ("Suggested dimension: 1" in describe_run(run)) is has_gap


def test_wells_inflow_and_several_outputs_are_named():
    outputs = ["domain", "flux:left", "point:0.5,0.5"]
    model = pb.Diffusion(4, terms=2, output=outputs, inflow={"right": 2}, wells=[[0.25, 0.5, -3]])
    text = describe_run(pb.sample(model, 8, method="mc"))
    parts = ["flux through boundary left; and 1 more", "1 well with a net rate of -3", "inflow of 2 on right"]
    assert all(part in text for part in parts), text


def test_a_pde_says_what_it_is_and_how_it_is_solved():
    def heat(u, v, w):
        return (u - w.previous - w.rate * w.dt) * v * w.dx

    model = pb.PDE(heat, 2, inputs={"rate": [1, 2]}, outputs={"u": (0, 0)}, steps=2, end=3, solver="petsc")
    text = describe_run(pb.sample(model, 4, method="mc"))
    assert text.startswith("PDE on mesh 2 (petsc solver): linear, 2 steps to t = 3, 9 degrees of freedom")
    assert "\nu: mean" in text
