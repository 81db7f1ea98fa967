"""The general back end: DOLFINx assembles and PETSc solves, one sample at a time, on any number of ranks."""

from collections import defaultdict
from itertools import combinations
from typing import Any

import dolfinx
import numpy as np
import ufl
from scipy import sparse

from pdebench.core.arrays import Floats
from pdebench.core.wording import option
from pdebench.linalg.petsc.checked_matrix import CheckedMatrix
from pdebench.linalg.petsc.distributed import ITERATIVE, Method, has_mumps
from pdebench.parallel.resources import require_memory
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
    def __init__(self, statement: Statement) -> None:
        unknowns, is_free = statement.unknowns, ~statement.dirichlet.values.given
        self._form, self._free = _Compiled(statement.jacobian, statement.varying), np.flatnonzero(is_free)
        self._matrix = self._form.new_matrix()
        entries, columns = self._assembled(typical_values(statement, 1)), self._matrix.indices
        rows = np.repeat(np.arange(unknowns.size, dtype=np.int32), np.diff(self._matrix.indptr))
        local = np.flatnonzero(columns < unknowns.size)  # the others are room for other ranks' entries
        share = sparse.coo_array((entries[local], (rows[local], columns[local])), (unknowns.size,) * 2)
        methods = _methods(statement, matrix_traits(share, statement))
        self._kept = local[is_free[rows[local]] & is_free[columns[local]]]
        number = np.cumsum(is_free, dtype=np.int32) - 1
        rows, columns, parts = (
            number[rows[self._kept]],
            number[columns[self._kept]],
            unknowns.part_of[is_free],
        )
        modes = (
            _soft_modes(statement)[:, is_free]
            if methods[0] in ITERATIVE and unknowns.shapes != [()]
            else None
        )
        self._solver = CheckedMatrix(rows, columns, unknowns.partition_of(is_free), parts, methods, modes)
        self._solver.drop_unsuited(entries[self._kept])

    def _assembled(self, values: Values) -> Floats:
        self._matrix.data[:] = 0.0
        for form in self._form.holding(values):
            dolfinx.fem.assemble_matrix(self._matrix, form)
        return self._matrix.data

    def factor(self, values: Values, wanted: Mask) -> Floats:
        return np.array([self._solver.factor(self._assembled(values)[self._kept])])

    def solve(self, b: Floats, x: Floats, transposed: bool, wanted: Mask, rough: bool = False) -> Mask:
        x.fill(0.0)
        for right, solution in zip(b[..., 0], x[..., 0], strict=True):
            if (found := self._solver.solve(right[self._free], transposed)) is None:
                return wanted
            solution[self._free] = found
        return np.zeros(1, bool)


def _soft_modes(statement: Statement) -> Floats:
    """(k, dofs) a constant in each component, and the rotations if u may be a displacement."""
    unknowns, (lower, upper) = statement.unknowns, statement.domain.bounds()
    modes = [1.0 * (unknowns.component_of == k) for k in range(len(unknowns.components))]
    if unknowns.shapes == [(len(lower),)]:
        arms = (unknowns.points - (lower + upper) / 2).T / (upper - lower).max()
        modes += [arms[i] * modes[j] - arms[j] * modes[i] for i, j in combinations(range(len(lower)), 2)]
    return np.array(modes)


def _methods(statement: Statement, traits: MatrixTraits) -> list[Method]:
    """The fastest first. The last works for any matrix that is not singular."""
    unknowns, dimension, methods = statement.unknowns, statement.domain.dimension, list[Method]()
    if unknowns.total > _DIRECT_DOFS[dimension] and len(unknowns.shapes) == 1:
        methods.append("multigrid" if traits.may_be_definite else "gmres-multigrid")
    else:
        # Nested dissection leaves at least about so many entries in the factor.
        entries = (
            5 * unknowns.total ** (4 / 3) if dimension == 3 else 2 * unknowns.total * np.log2(unknowns.total)
        )
        remedy = f"use a coarser mesh, or share it with {option('ranks_per_sample')}"
        require_memory(8 * entries / unknowns.comm.size, "a direct solver on this mesh", remedy)
    is_light = dimension == 2 and unknowns.comm.size == 1  # where MUMPS's overhead outweighs its speed
    if is_light and traits.may_be_definite:
        methods.append("cholesky")
    elif has_mumps() and (traits.is_symmetric or not is_light):
        methods.append("mumps-ldl" if traits.is_symmetric else "mumps-lu")
    return [*methods, "lu"]
