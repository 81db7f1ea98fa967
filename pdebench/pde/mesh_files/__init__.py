"""Users' meshes, read from Gmsh and XDMF files."""

from pdebench.pde.mesh_files.data import Group, MeshData
from pdebench.pde.mesh_files.read import read_mesh

__all__ = ["Group", "MeshData", "read_mesh"]
