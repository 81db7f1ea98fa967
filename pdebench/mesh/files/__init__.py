"""Users' meshes, read from files."""

from pdebench.mesh.files.data import MeshData, PhysicalGroup
from pdebench.mesh.files.read import read_mesh

__all__ = ["MeshData", "PhysicalGroup", "read_mesh"]
