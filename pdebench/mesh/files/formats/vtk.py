"""VTK's two formats, also as its recent releases write them."""

import re
from pathlib import Path

from pdebench.core.errors import InputError
from pdebench.mesh.files.formats.meshio_meshes import call_meshio, call_meshio_on, from_meshio
from pdebench.mesh.files.raw import RawMesh


def read_vtk(path: Path) -> RawMesh:
    from meshio.vtk import _vtk_42, _vtk_51

    # Either version names its types of number in both ways. meshio expects one, and misreads int in 5.1.
    old, new = _vtk_42.vtk_to_numpy_dtype_name, _vtk_51.vtk_to_numpy_dtype_name
    for table in (old, new):
        table.update(new | old | {"vtkidtype": "int32"})
    return from_meshio(call_meshio(path, "vtk"))


def read_vtu(path: Path) -> RawMesh:
    text = path.read_bytes()
    if (pieces := len(re.findall(rb"<Piece\s", text))) > 1:  # meshio would keep the last one alone
        raise InputError(f"it is in {pieces} pieces; merge them, as ParaView's Clean to Grid does")
    # meshio refuses version 2, which changes only ghosts, polyhedra, and the order of some nodes.
    text, is_new = re.subn(rb'(<VTKFile[^>]*\sversion=")2\.\d"', rb'\g<1>1.0"', text, count=1)
    return from_meshio(call_meshio_on(text, "vtu") if is_new else call_meshio(path, "vtu"))
