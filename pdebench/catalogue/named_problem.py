"""A catalogue problem, as users get it."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from pdebench.catalogue.entries import find_entry
from pdebench.catalogue.entry import Entry
from pdebench.catalogue.reference import Reference
from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.model import Model
from pdebench.core.problem_labels import set_problem_label
from pdebench.core.wording import option
from pdebench.mesh.names import auto_cells, built_in
from pdebench.parallel.ranks import world
from pdebench.pde.runtime import load_fenicsx
from pdebench.pde.settings import PdeSettings, SolverName, SolverSettings
from pdebench.pde.solver_overrides import overriding

_DEFAULT = SolverSettings.defaults()


class Problem(Displayed):
    """A problem of the catalogue, from `pb.problem`. Only `model` may need FEniCSx."""

    #: As `pdebench problems` lists it
    name: str
    #: Changes whenever f, the inputs, the data or a reference does
    version: int
    #: The problem in a few sentences
    description: str
    #: Whom to cite for it
    credit: str
    #: The standard deviation of the noise in `data`; None unless this is an inverse problem
    noise: float | None

    _entry: Entry
    #: The settings that differ from the problem's own
    _changes: dict[str, Any]

    @cached_property
    def model(self) -> Model:
        """The model, which is built on first use. Under MPI, building a PDE is collective."""
        try:
            with overriding(self._changes) as overrides:
                model = self._entry.build()
        except ImportError:  # of UFL, which a statement imports before it builds its PDE
            load_fenicsx(world())  # says what to install
            raise
        if not overrides.used:
            if misplaced := sorted(self._changes.keys() - {"threads"}):
                raise InputError(f"{option(misplaced[0])} does not apply to the problem {self.name}")
            if model.thread_safe:
                model.threads = self._changes.get("threads", model.threads)
        mesh = {"mesh": self._changes["mesh"]} if "mesh" in self._changes else {}
        set_problem_label(model, {"name": self.name, "version": self.version, **mesh})
        return model

    @cached_property
    def reference(self) -> Mapping[str, Reference]:
        """The known quantities by name: "mean", "variance", "eigenvalues", "w1", and more for some problems.

        With q outputs, the mean and variance have shape (q,), and the eigenvalues and w1 are those of the
        joint C that `pb.sample` estimates. On a mesh other than the problem's own there are none.
        """
        return MappingProxyType({} if "mesh" in self._changes else dict(self._entry.references()))

    @cached_property
    def data(self) -> Floats | None:
        """The (q,) measurements of the outputs; None unless this is an inverse problem."""
        return None if self._entry.data is None else np.array(self._entry.data(), dtype=float)

    def _description(self) -> Description:
        entry = self._entry
        facts = {"version": self.version, "inputs": entry.inputs, "outputs": entry.outputs}
        facts_of_use = {"mesh": self._changes.get("mesh", entry.mesh), "reference": list(self.reference)}
        return Description(f"Problem {self.name}", {**facts, **facts_of_use}, [entry.title])


def problem(
    name: str,
    *,
    mesh: int | str | None = None,
    solver: SolverName = _DEFAULT.solver,
    threads: int | None = _DEFAULT.threads,
    ranks_per_sample: int = _DEFAULT.ranks_per_sample,
) -> Problem:
    """Look up a problem in the catalogue.

    Args:
        name: Such as `"long"`, `"heat"` or `"ishigami"`. `pdebench problems` lists them all.
        mesh: Another N for a problem on the N × N square, or `"auto"` to refine it. The references do not
            hold there, and are withheld.
        solver: The linear solver of a PDE.
        threads: Threads in each process. By default, for a PDE, all cores, or 1 under a launcher.
        ranks_per_sample: How many consecutive MPI ranks share each solve of a PDE.

    Raises:
        InputError: If there is no such problem, or a setting does not apply to it.
    """
    changes = SolverSettings.checked_among(locals()).model_dump(exclude_defaults=True)
    found, entry = Problem(), find_entry(name)
    if mesh is not None and (mesh := _checked_mesh(entry, mesh)) != entry.mesh:
        changes["mesh"] = mesh
    found.name, found.version, found.noise = entry.name, entry.version, entry.noise
    found.description, found.credit = entry.description, entry.credit
    found._entry, found._changes = entry, changes
    return found


def _checked_mesh(entry: Entry, mesh: int | str) -> int | str:
    if entry.mesh is None:
        why = "which has no mesh" if entry.kind in ("analytic", "hard") else "whose mesh is fixed"
        raise InputError(f"{option('mesh')} does not apply to the problem {entry.name}, {why}")
    mesh = PdeSettings.checked(mesh=mesh).mesh
    own, other = built_in(entry.mesh), built_in(mesh)
    if not own or own[0] != (other[0] if other else auto_cells(mesh)):
        raise InputError(
            f"the problem {entry.name} takes only a finer or coarser version of its own mesh, "
            f"{option('mesh', entry.mesh)}, and not {mesh}"
        )
    return mesh
