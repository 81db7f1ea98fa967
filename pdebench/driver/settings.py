"""The settings of the jobs."""

from typing import Annotated

from pydantic import BeforeValidator

from pdebench.core.schema import Settings, setting
from pdebench.mesh.names import split_meshes


def _level_names(value: object) -> list[str]:
    return split_meshes(",".join(map(str, value)) if isinstance(value, list | tuple) else str(value))


class LevelSettings(Settings):
    levels: Annotated[tuple[str, ...], BeforeValidator(_level_names)] | None = setting(
        None,
        "For a multilevel run: coarser meshes, or cheaper models as FILE.py:NAME, cheapest first. "
        "For the mesh auto: the meshes to go through.",
        "A,B",
        shown="a built-in mesh, halved or doubled",
    )
