"""Active subspaces of PDEs with many random inputs."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names resolve on first use, so that importing the package loads no DOLFINx, MPI, PETSc or Numba.
_HOMES = {
    "Command": "models.command",
    "Diffusion": "pde.diffusion",
    "Function": "models.function",
    "Input": "core.inputs",
    "InputError": "core.errors",
    "Inputs": "core.inputs",
    "Interrupted": "core.errors",
    "Model": "core.model",
    "PdebenchError": "core.errors",
    "Run": "core.run",
    "SampleError": "core.errors",
    "active_subspace": "analysis.subspace",
    "activity_scores": "analysis.activity",
    "analyze": "analysis.study",
    "check": "sampling.check",
    "discretisation_error": "experiments.refinement",
    "export": "storage.export",
    "extremes": "analysis.extremes",
    "fit_ridge": "analysis.ridge_fit",
    "linear_check": "analysis.linear",
    "load": "storage.runfile",
    "load_table": "storage.tables",
    "matching_inputs": "analysis.matching",
    "reproduce": "experiments.talk",
    "sample": "sampling.driver",
    "surrogate_mean": "analysis.control_variate",
    "sweep": "experiments.variance_sweep",
    "taylor_test": "experiments.taylor",
    "write_report": "report.surrogate_report",
    "write_solution": "experiments.solutions",
    "write_training_data": "experiments.solutions",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pdebench' has no attribute {name!r}")
    return getattr(import_module(f"pdebench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
