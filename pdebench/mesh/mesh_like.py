"""What a mesh may be in Python, for annotations. Importing DOLFINx's own types would start MPI."""

from typing import TYPE_CHECKING, TypeAlias

from pdebench.core.paths import PathLike

if TYPE_CHECKING:
    from dolfinx.mesh import Mesh, MeshTags
else:
    Mesh = MeshTags = object

#: A tuple holds a DOLFINx mesh and then its tags, as `dolfinx.io.gmsh` returns them.
MeshLike: TypeAlias = int | PathLike | Mesh | tuple[object, ...]
FacetsLike: TypeAlias = PathLike | MeshTags
