"""The inputs of a PDE: single numbers, and those that vary in space."""

from dataclasses import replace

from pdebench.core.display import Displayed
from pdebench.core.input_specs import input_from_spec
from pdebench.core.random_input import Input


class FieldInput(Displayed):
    """An input that varies in space. It knows no mesh, so one of them serves any number of models."""


def scalar_input(name: str, description: object) -> Input:
    """The input called `name`, from an `Input` or from any of the ways to describe one."""
    if isinstance(description, Input):
        return replace(description, name=name)
    return input_from_spec(name, description)
