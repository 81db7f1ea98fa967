"""Active subspaces of PDEs with many random inputs."""

import ast as _ast
import importlib as _importlib

from pdebench.parallel.inherited import forget_inherited_launch as _forget_inherited_launch

__version__ = "0.1.0"

# Now, since the caller's next line may import DOLFINx, which starts MPI.
_forget_inherited_launch()

# The public names are listed once, in the stub that type checkers and editors read. Each is imported on
# first use, so that importing the package loads no DOLFINx, MPI, PETSc or Numba.
_HOMES = {
    alias.name: statement.module
    for statement in _ast.parse(__loader__.get_data(__file__ + "i")).body
    if isinstance(statement, _ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'pdebench' has no attribute {name!r}")
    return getattr(_importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
