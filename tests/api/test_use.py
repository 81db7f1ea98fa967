"""Everything public as it is met in a notebook: printed, and called with the wrong kind of argument."""

import dataclasses
import inspect
import re
from functools import partial

import numpy as np
import pytest

import pdebench as pb

MARKUP = "<img src=x>"
CLASSES = {item for name in pb.__all__ if isinstance(item := getattr(pb, name), type)}
#: The calls that make results, or that take a user's values
CALLS = [
    *(name for name in pb.__all__ if inspect.isfunction(getattr(pb, name))),
    *("Command", "Diffusion", "Function", "Input", "Inputs", "Inputs.standard_normal"),
    *("RandomField", "RegionField", "BlockField"),
    *("model.evaluate", "model.values", "model.__call__", "model.fields", "model.with_mesh"),
    *("inputs.to_physical", "inputs.to_normalised", "inputs.stretch", "check.angle_to"),
    *("run.quantile", "run.expectation", "run.save", "run.typical", "ridge.predict", "ridge.predict_active"),
]


def reaction(u, v, w):
    return (u - 1) * v * w.dx


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Right arguments, by the names of parameters."""
    folder = tmp_path_factory.mktemp("api")
    model = pb.Diffusion(mesh=8, terms=12)
    run = pb.sample(model, 128)
    np.savetxt(folder / "table.csv", np.c_[run.x[:, :2], run.f], header=f"a,b,{MARKUP}", delimiter=",")
    analysis = pb.analyze(run, model, predict=run.x, match=run.mean, dimension=1)
    results = {"model": model, "run": run, "source": run, "inputs": run.inputs, "check": pb.check(run)}
    results |= {"analysis": analysis, "ridge": analysis.ridge, "measurement": run.mean, "folder": folder}
    arrays = {"x": run.x[0], "z": run.x[0], "direction": run.x[0], "y": [0], "h": run.f, "f": run.f}
    plain = {"function": sum, "command": "echo", "count": 2, "divisions": 4, "samples": 32, "q": 0.5}
    return results | arrays | plain | {"name": "a", "distribution": "uniform", "a": 0, "b": 1}


def right_call(name, made):
    owner, _, method = name.rpartition(".")
    function = getattr(made.get(owner) or getattr(pb, owner) if owner else pb, method)
    small, folder = {"mesh": 4, "terms": 8, "samples": 64}, made["folder"]
    special = {
        "check": {"source": made["model"]},
        "check_outputs": {"source": made["model"]},
        "export": {"path": folder / "run.csv", "overwrite": True},
        "linear_check": {"x": made["run"].x},
        "load": {"path": made["run"].save(folder / "run.h5")},
        "load_table": {"path": folder / "table.csv", "inputs": "a,b"},
        "posterior": {"data": 0.1, "noise": 0.1, "samples": 64},
        "probability": {"above": 1, "samples": 64},
        "problem": {"name": "long"},
        "score": {"problem": "ishigami", "budgets": [8], "seeds": 1},
        "run.save": {"path": folder / "run.h5"},
        "Diffusion": {"mesh": 4},
        "RegionField": {"each": [1, 2]},
        "BlockField": {"each": [1, 2], "blocks": 2},
        "sample": {"samples": 32},
        "sweep": small,
        "reproduce": small,
    }.get(name, {})
    parameters = inspect.signature(function).parameters.values()
    needed = {p.name: made.get(p.name) for p in parameters if p.default is p.empty}
    return partial(function, **needed | special), parameters


def wrong_values(parameter, made):
    kinds = str(parameter.annotation)
    yield object()
    # None has always stood for the default number of samples.
    if not re.search("None|Optional", kinds) and parameter.name != "max_samples":
        yield None
    if not re.search(r"\bstr\b", kinds):
        yield "some text"
    if not re.search("Sequence|Iterable", kinds):
        yield ["some", "text"]
    if not re.search(r"\bRun\b", kinds):
        yield made["run"]
    if not re.search("Model|PDE|Callable", kinds):
        yield made["model"]


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_kind_of_argument_is_refused_by_its_keyword(name, made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call, parameters = right_call(name, made)
    faults = []
    for parameter in parameters:
        for value in wrong_values(parameter, made):
            try:
                call(**{parameter.name: value})
                outcome = "accepted"
            except pb.InputError as error:
                is_named = re.search(rf"\b{parameter.name}\b", outcome := str(error))
                if is_named and not re.search(r"--\w", outcome):
                    continue
            except Exception as error:
                outcome = repr(error)
            faults.append(f"{parameter.name}={type(value).__name__}: {outcome:.200}")
    assert not faults, "\n".join(faults)


def within(item):
    """The item, and all results that it holds."""
    if isinstance(item, dict):
        yield from within(list(item.values()))
    elif isinstance(item, tuple | list):
        for part in item:
            yield from within(part)
    elif type(item) in CLASSES:
        yield item
        if dataclasses.is_dataclass(item):
            yield from within([getattr(item, field.name) for field in dataclasses.fields(item)])


def test_everything_prints_briefly_and_keeps_text_as_text(made):
    model, run, folder = made["model"], made["run"], made["folder"]
    inputs = pb.Inputs({MARKUP: (0, 1)} | {f"input {k}": (0, 1) for k in range(50)})
    function = pb.Function(lambda x: (x[0], np.eye(len(x))[0]), inputs)
    pair = pb.Function(lambda x: (x, np.eye(2)), 2, outputs=[MARKUP, "v"])
    sweep = pb.sweep(1, [0.5, 1], mesh=4, terms=12, samples=64)
    case = pb.BenchmarkCase("long", (1.0,), run, (), np.tile(run.space.eigenvalues[:5], (10, 1)), ())
    items = [
        *made.values(),
        *(inputs, next(iter(inputs)), function, pb.Command(["echo", MARKUP], inputs), pb.check(function)),
        *(pb.load_table(folder / "table.csv", inputs="a,b"), run.with_warnings(MARKUP)),
        *(pb.RandomField(), pb.RegionField({MARKUP: [1, 2], "sand": 3}), pb.BlockField([1, 2], (2, 3))),
        *(pb.Output(MARKUP), pb.PDE(reaction, 2, inputs={MARKUP: [1, 2]}, outputs={f"{MARKUP}!": (0, 0)})),
        *(pb.check_outputs(pair), pb.sample(pair, 32)),
        pb.check(pb.Function(lambda x: x[0] if x[0] < 0.5 else MARKUP, 1), 40, skip_failures=True),
        *(pb.taylor_test(model), pb.discretisation_error(model, run)),
        *(pb.write_solution(model, out=folder / "solution"), pb.Reproduction((case,), sweep, sweep)),
        *(case.placements, sweep.curve(1.0), sweep.curve(1.0).fit_of_all),
        *(pb.posterior(model, 0.1, 0.1, samples=600), pb.posterior(pair, [0, 0], 0.5, samples=600)),
        *(pb.probability(model, above=0.2), pb.probability(pair, above=0.5, output=MARKUP)),
        pb.sample(pb.Diffusion("auto", terms=3), 256),
        pb.write_statistics(model, 32, out=folder / "statistics"),
        *(pb.problem("long"), pb.score("ishigami", {MARKUP: "mc"}, budgets=[8, 32], seeds=2)),
    ]
    shown = list(within(items))
    unseen = {cls for cls in CLASSES if not any(isinstance(item, cls) for item in shown)}
    assert not {cls for cls in unseen if not issubclass(cls, BaseException)}
    for item in shown:
        assert len(repr(item)) < 1200, type(item)
        assert not re.search(r"0x[0-9a-f]{6}|array\(", repr(item)), type(item)
        if not isinstance(item, pb.Input):
            assert "<img" not in item._repr_html_()
