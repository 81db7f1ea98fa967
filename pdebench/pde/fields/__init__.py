"""Karhunen-Loève expansions of log a on a box."""

from pdebench.pde.fields.build import build_field
from pdebench.pde.fields.field import MAX_TERMS, RandomField

__all__ = ["MAX_TERMS", "RandomField", "build_field"]
