import importlib
from pathlib import Path

import pytest

FILES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.fixture(params=FILES, ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def example():
    """The model of an example, which is built once."""
    return lambda name: importlib.import_module(f"examples.{name}").model
