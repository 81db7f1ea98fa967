"""The experiments' keywords, and the lists of a sweep, however they are written."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdebench as pb
from pdebench.estimators.settings import SamplingSettings
from pdebench.experiments.settings import TALK_FREE_SETTINGS, ReproductionSettings, SweepSettings
from pdebench.pde.settings import DiffusionSettings
from pdebench.report.case_labels import case_name

COMMON = {"overwrite": False, "progress_bar": None, "comm": None}


def defaults_of(function):
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}


def test_sweep_takes_every_setting_with_its_default():
    own = dict.fromkeys(["length", "lengths", "variance", "variances", "levels", "out"])
    assert defaults_of(pb.sweep) == dict(DiffusionSettings()) | dict(SamplingSettings()) | own | COMMON


def test_reproduce_takes_the_settings_that_the_talk_leaves_free():
    free = DiffusionSettings().model_dump(include=set(TALK_FREE_SETTINGS))
    assert (
        defaults_of(pb.reproduce) == free | dict(ReproductionSettings()) | {"out": "runs/reproduce"} | COMMON
    )


@pytest.mark.parametrize(
    "length", ["1/2,1x0.1", ["0.5", "1x1/10"], [0.5, [1, 0.1]], (np.float64(0.5), np.array([1, 0.1]))]
)
def test_lengths_may_be_text_or_lists(length):
    assert SweepSettings.checked(length=length).length == ((0.5,), (1, 0.1))


def test_variances_may_be_one_value_or_many():
    assert SweepSettings.checked(variance=["1/64, 2", 4]).variance == (1 / 64, 2, 4)
    assert SweepSettings.checked(variance=np.array([1, 2])).variance == (1, 2)
    assert SweepSettings.checked(variance=3).variance == (3,)


@pytest.mark.parametrize("key", ["length", "variance"])
@pytest.mark.parametrize("values", ["1,-1", "1,nan", "1,,2", [], "1,1.0", "1/0", True, range(1, 2000)])
def test_bad_lists_are_refused_by_name(key, values):
    with pytest.raises(pb.InputError, match=f"{key}|cases"):
        SweepSettings.checked(**{key: values})


@settings(derandomize=True, max_examples=50)
@given(st.floats(1e-30, 1e30))
def test_neighbouring_cases_get_different_files(value):
    other = float(np.nextafter(value, np.inf))
    assert len({case_name((a,), b) for a in (value, other) for b in (value, other)}) == 4
