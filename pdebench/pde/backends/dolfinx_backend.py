"""The general back end: DOLFINx assembles and PETSc solves, one sample at a time, on any number of ranks."""

from typing import Any

import dolfinx
import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats
from pdebench.linalg.petsc.checked import CheckedMatrix
from pdebench.linalg.petsc.distributed import Method
from pdebench.pde.backends.backend import Assembler, Backend, Jacobian, Mask, Values
from pdebench.pde.backends.traits import MatrixTraits, matrix_traits, typical_values
from pdebench.pde.forms import compile_form
from pdebench.pde.statement.problem import Statement

#: Beyond these many dofs, in 2D and 3D, multigrid is tried before a direct solver.
_DIRECT_DOFS = {2: 1_000_000, 3: 30_000}


class _Compiled:
    def __init__(self, form: Any, varying: list[Any]) -> None:
        self._form, self._functions = compile_form(form), set(form.coefficients()).intersection(varying)

    def holding(self, values: Values) -> Any:
        for function in self._functions:
            function.x.array[:] = values[function][:, 0]
        return self._form

    def add_number(self, out: Floats, values: Values) -> None:
        out += dolfinx.fem.assemble_scalar(self.holding(values))

    def add_vector(self, out: Floats, values: Values) -> None:
        dolfinx.fem.assemble_vector(out[:, 0], self.holding(values))


class DolfinxBackend(Backend):
    name = "petsc"
    lanes = 1

    def __init__(self, statement: Statement, reason: str | None) -> None:
        """Collective. `reason` is why the lanes were not used, unless the user chose this."""
        self._jacobian = _PetscJacobian(statement)
        if reason:
            self.notes = (f"DOLFINx and PETSc solve one sample at a time, because {reason}.",)

    def zeros(self, *shape: int) -> Floats:
        return np.zeros((*shape, 1))

    def assembler(self, form: Any, varying: list[Any]) -> Assembler:
        compiled = _Compiled(form, varying)
        return compiled.add_vector if form.arguments() else compiled.add_number

    def jacobian(self) -> Jacobian:
        return self._jacobian


class _PetscJacobian(Jacobian):
    """Fixed dofs have the rows and columns of the identity."""

    def __init__(self, statement: Statement) -> None:
        unknowns, typical = statement.unknowns, typical_values(statement, 1)
        self._form, self._fixed = _Compiled(statement.jacobian, statement.varying), statement.dirichlet.values.given
        self._matrix = dolfinx.fem.create_matrix(self._form.holding(typical), dolfinx.la.BlockMode.expanded)
        rows = np.repeat(np.arange(unknowns.size, dtype=np.int32), np.diff(self._matrix.indptr))
        columns = self._matrix.indices
        local = np.flatnonzero(columns < unknowns.size)  # the others are room for other ranks' entries
        share = (self._assembled(typical)[local], (rows[local], columns[local]))
        traits = matrix_traits(sparse.coo_array(share, (unknowns.size,) * 2), statement)
        self._kept = local[~self._fixed[rows[local]] & ~self._fixed[columns[local]]]
        ones = np.flatnonzero(self._fixed[: unknowns.owned])
        self._entries = np.ones(len(self._kept) + len(ones))
        places = (np.append(index[self._kept], ones) for index in (rows, columns))
        self._solver = CheckedMatrix(*places, unknowns.partition, unknowns.part_of, _methods(statement, traits))
        self._entries[: len(self._kept)] = self._matrix.data[self._kept]
        self._solver.drop_unsuited(self._entries)

    def _assembled(self, values: Values) -> Floats:
        self._matrix.data[:] = 0.0
        return dolfinx.fem.assemble_matrix(self._matrix, self._form.holding(values)).data

    def factor(self, values: Values, wanted: Mask) -> Floats:
        self._entries[: len(self._kept)] = self._assembled(values)[self._kept]
        return np.array([self._solver.factor(self._entries)])

    def solve(self, b: Floats, x: Floats, transposed: bool, wanted: Mask) -> Mask:
        for right, solution in zip(b[..., 0], x[..., 0], strict=True):
            solution[:] = self._solver.solve(np.where(self._fixed, 0.0, right), transposed)
        x[:, self._fixed] = 0.0
        return np.array([np.isnan(x[:, 0]).any()])


def _methods(statement: Statement, traits: MatrixTraits) -> list[Method]:
    """The fastest first. The last works for any matrix that is not singular."""
    unknowns = statement.unknowns
    if unknowns.total > _DIRECT_DOFS[statement.domain.dimension] and len(unknowns.shapes) == 1:
        return ["multigrid" if traits.is_symmetric else "gmres-multigrid", "lu"]
    return ["cholesky", "lu"] if traits.is_symmetric and unknowns.comm.size == 1 else ["lu"]
