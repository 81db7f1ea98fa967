"""docs/examples.md shows each example, and the numbers that it gives."""

import re
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import pdebench as pb

DOCS = Path(__file__).parents[2] / "docs"
NUMBER = r"(?<![\w@.])\d+(?:\.\d+)?"
SAMPLES = 256


def section(path):
    sections = (DOCS / "examples.md").read_text(encoding="utf-8").split("\n## ")
    (own,) = (text for text in sections if f"{{literalinclude}} ../examples/{path.name}" in text)
    return own


def rounding(number):
    return 0.5 * 10.0 ** -len(number.partition(".")[2])


def test_it_is_short_and_has_a_figure(path):
    assert len(path.read_text(encoding="utf-8").splitlines()) < 40
    assert (DOCS / re.search(r"!\[.*\]\((.*)\)", section(path))[1]).exists()


def test_the_values_at_zero_are_those_on_the_page(path, example):
    model, shown = example(path.stem), dict(re.findall(rf"`(\S+)`\sis\s({NUMBER})", section(path)))
    assert tuple(shown) == model.output_names
    for number, f in zip(shown.values(), model.values(np.zeros((1, len(model.inputs)))).flat, strict=True):
        assert f == pytest.approx(float(number), abs=rounding(number))


def test_the_script_prints_what_the_page_shows_but_for_the_noise_of_a_short_run(path, monkeypatch, capsys):
    monkeypatch.setattr(pb, "sample", partial(pb.sample, samples=SAMPLES))
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out.partition("reliable")[0]
    shown = re.search(r"```text\n(.*)reliable: True\n```", section(path), re.DOTALL)[1]
    assert re.sub(NUMBER, "#", printed) == re.sub(NUMBER, "#", shown)
    for line, expected in zip(printed.splitlines(), shown.splitlines(), strict=True):
        numbers = re.findall(NUMBER, expected)
        # Four standard errors of a mean by plain Monte Carlo, which Sobol points stay far within
        noise = 4 * float(numbers[1]) / SAMPLES**0.5 if "±" in expected else 0
        for found, number in zip(re.findall(NUMBER, line), numbers, strict=True):
            assert float(found) == pytest.approx(float(number), abs=noise + 2.01 * rounding(number)), line
