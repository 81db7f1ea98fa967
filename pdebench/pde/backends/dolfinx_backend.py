"""The general back end: DOLFINx assembles and PETSc solves, one sample at a time, on any number of ranks."""

from collections import defaultdict
from typing import Any

import dolfinx
import numpy as np
import ufl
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
        # In one kernel, FFCx 0.11 wrongly reuses the values at a one-point rule's point for the other rules.
        by_rule = defaultdict(list)
        for integral in form.integrals():
            metadata = integral.metadata()
            by_rule[repr(metadata) if metadata["quadrature_degree"] <= 1 else ""].append(integral)
        self.forms = [compile_form(ufl.Form(integrals)) for integrals in by_rule.values()]
        self._functions = set(form.coefficients()).intersection(varying)

    def holding(self, values: Values) -> list[Any]:
        for function in self._functions:
            function.x.array[:] = values[function][:, 0]
        return self.forms

    def add_number(self, out: Floats, values: Values) -> None:
        out += sum(dolfinx.fem.assemble_scalar(form).real for form in self.holding(values))

    def add_vector(self, out: Floats, values: Values) -> None:
        for form in self.holding(values):
            dolfinx.fem.assemble_vector(out[:, 0], form)

    def new_matrix(self) -> Any:
        pattern = dolfinx.fem.create_sparsity_pattern(self.forms[0])
        for form in self.forms[1:]:
            dolfinx.fem.build_sparsity_pattern(pattern, form)
        pattern.finalize()
        return dolfinx.la.matrix_csr(pattern, dolfinx.la.BlockMode.expanded)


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
        self._form, self._fixed = (
            _Compiled(statement.jacobian, statement.varying),
            statement.dirichlet.values.given,
        )
        self._matrix = self._form.new_matrix()
        rows = np.repeat(np.arange(unknowns.size, dtype=np.int32), np.diff(self._matrix.indptr))
        columns = self._matrix.indices
        local = np.flatnonzero(columns < unknowns.size)  # the others are room for other ranks' entries
        share = (self._assembled(typical)[local], (rows[local], columns[local]))
        traits = matrix_traits(sparse.coo_array(share, (unknowns.size,) * 2), statement)
        self._kept = local[~self._fixed[rows[local]] & ~self._fixed[columns[local]]]
        ones = np.flatnonzero(self._fixed[: unknowns.owned])
        self._entries = np.ones(len(self._kept) + len(ones))
        rows, columns = (np.append(index[self._kept], ones) for index in (rows, columns))
        self._solver = CheckedMatrix(
            rows, columns, unknowns.partition, unknowns.part_of, _methods(statement, traits)
        )
        self._entries[: len(self._kept)] = self._matrix.data[self._kept]
        self._solver.drop_unsuited(self._entries)

    def _assembled(self, values: Values) -> Floats:
        self._matrix.data[:] = 0.0
        for form in self._form.holding(values):
            dolfinx.fem.assemble_matrix(self._matrix, form)
        return self._matrix.data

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
