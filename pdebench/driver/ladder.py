"""The models that a multilevel run may choose as levels. Every rank has them, and builds them on demand."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from numpy.typing import ArrayLike

from pdebench.core.arguments import refuse
from pdebench.core.arrays import Floats
from pdebench.core.digest import digest_name
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.model import Model, is_built_in, require_model
from pdebench.core.outputs import named_outputs
from pdebench.core.paths import PathLike
from pdebench.core.wording import option
from pdebench.estimators.levels.candidate import Candidate, point_seconds
from pdebench.mesh.names import auto_list, is_auto, mesh_name, split_meshes
from pdebench.models.python_file import FileDependencies, FileModel, prints_to_stderr
from pdebench.verify.mesh_error import pde_in

if TYPE_CHECKING:
    from pdebench.pde.level_meshes import NamedDomain

LevelsLike = Sequence[Model | int | PathLike] | Model | int | PathLike
MOST_LISTED = 10
#: A model that gives no time is taken to need this long, or this share of the next level's.
_UNKNOWN_SECONDS, _UNKNOWN_SHARE = 0.1, 0.1


class MoreTerms(NamedTuple):
    """Stands for the model of this place, with more terms in its random fields."""

    place: int


class Ladder:
    def __init__(self, model: Model, listed: LevelsLike | None, gradients: bool) -> None:
        self._model, self.pde, self._gradients = model, pde_in(model), gradients
        #: Whether the meshes go up from the model's own, toward the continuous problem
        self.refines = bool(self.pde and is_auto(self.pde.settings.mesh))
        models, names = _sorted_out(listed)
        #: Whether the user chose them
        self.is_listed = bool(models or names or (self.pde and auto_list(self.pde.settings.mesh)))
        if self.refines and models:
            raise InputError("the levels of the mesh auto are meshes, not models")
        meshes = self._named_meshes(names) if names or not models else []
        if not (self.is_listed or self.pde) and (coarse := model.coarse()):
            models = [coarse]
        self.models = models
        for other in models:
            self._require_alike(other, f"the level {_name_of(other)}")
        self._meshes = dict(enumerate(meshes, 1))
        self._built = {0: model} | dict(enumerate(models, 1 + len(meshes)))
        #: Cheapest first
        self.candidates = self._candidates()

    def _named_meshes(self, names: list[int | str]) -> "list[NamedDomain]":
        if (pde := self.pde) is None:
            if names:
                raise InputError(
                    f"only a PDE has meshes, so each of {option('levels')} must be a model, not {names[0]}"
                )
            return []
        from pdebench.mesh.domains import UnitBox
        from pdebench.pde import level_meshes, level_models

        if self.refines:
            pde._require_same_statement()
            if not (names := names or auto_list(pde.settings.mesh)):
                return level_meshes.finer_boxes(level_models.first_box(pde), level_models.least_degree(pde))
            return level_meshes.ever_finer(names)
        if names:
            return level_meshes.coarser_than((pde.settings.mesh, pde._domain), names)
        # What a subclass adds may hold on its mesh alone.
        if pde._is_subclass or not isinstance(pde._domain, UnitBox):
            return []
        meshes = level_meshes.coarser_boxes(pde._domain)
        # Once a point costs more to make than to solve, a coarser mesh gains nothing.
        least = point_seconds(len(pde.inputs), len(pde.output_names))
        finer = [*meshes[1:], (pde.settings.mesh, pde._domain)]
        return [
            mesh
            for mesh, (_, each) in zip(meshes, finer, strict=False)
            if level_models.modelled_seconds(pde, each)[0] > least
        ]

    def _candidates(self) -> list[Candidate]:
        extra = point_seconds(len(self._model.inputs), len(self._model.output_names) * self._gradients)
        found = [self._mesh_candidate(place, mesh) for place, mesh in self._meshes.items()]
        if not self.refines:
            places = [*list(self._built)[1:], 0]
            seconds = _filled([_seconds_of(self._built[place]) for place in places])
            found += [
                Candidate(place, _name_of(self._built[place]), each)
                for place, each in zip(places, seconds, strict=True)
            ]
            if self.pde:
                size = self._mesh_candidate(0, (self.pde.settings.mesh, self.pde._domain))
                found[-1] = size._replace(seconds=seconds[-1])
            found = [
                *sorted(
                    (each for each in found if each.seconds < seconds[-1]), key=lambda each: each.seconds
                ),
                found[-1],
            ]
        return [each._replace(seconds=each.seconds + extra) for each in found]

    def _mesh_candidate(self, place: int, mesh: "NamedDomain") -> Candidate:
        from pdebench.pde.level_models import cell_size, modelled_seconds

        assert self.pde
        return Candidate(place, f"mesh {mesh[0]}", *modelled_seconds(self.pde, mesh[1]), cell_size(mesh[1]))

    def identity(self) -> list[str]:
        """What the samples of each place are of."""
        meshes = (f"mesh {name} {domain.digest or ''}".strip() for name, domain in self._meshes.values())
        return [*meshes, *(digest_name(_name_of(other), other.identity()) for other in self.models)]

    def model(self, key: int | MoreTerms) -> Model:
        """Collective on the model's group."""
        if isinstance(key, MoreTerms):
            return self._on_mesh(key.place, more_terms=True)
        if key not in self._built:
            self._built[key] = self._on_mesh(key)
        return self._built[key]

    def mesh_at(self, place: int) -> int | str:
        return self._meshes[place][0]

    def alone(self, place: int) -> Model:
        """A mesh's model on this rank, with no other taking part."""
        return self._on_mesh(place, alone=True) if self._model.group else self.model(place)

    def _on_mesh(self, place: int, alone: bool = False, more_terms: bool = False) -> Model:
        from pdebench.pde.level_models import on_mesh

        assert self.pde
        mesh, own = self._meshes[place], self._model
        with prints_to_stderr if isinstance(own, FileModel) else nullcontext():
            try:
                other = on_mesh(self.pde, mesh, alone, more_terms)
            except InputError as error:
                raise InputError(f"on mesh {mesh[0]}: {error}") from None
        if not more_terms:
            self._require_alike(other, f"mesh {mesh[0]}")
        return (
            FileModel(other, own.reference, FileDependencies([], [], set()))
            if isinstance(own, FileModel)
            else other
        )

    def _require_alike(self, other: Model, name: str) -> None:
        own = self._model
        if not _are_alike(other.inputs, own.inputs):
            raise InputError(
                f"{name} must have the model's {len(own.inputs):,} inputs, with their order and distributions"
            )
        if len(other.output_names) != len(own.output_names):
            raise InputError(
                f"{name} must have the model's {named_outputs(own.output_names)}, "
                f"not {named_outputs(other.output_names)}"
            )
        if self._gradients and not other.has_gradients:
            raise InputError(
                f"{name} has no gradients; ask for finite differences with {option('differences', True)}"
            )

    def as_one_model(self) -> Model:
        """For the record of all the code and data that the stored samples depend on."""
        return _Together([self._model, *self.models]) if self.is_listed and self.models else self._model


class _Together(Model):
    def __init__(self, models: list[Model]) -> None:
        self.models, self.inputs = models, models[0].inputs
        self.defined_by_files = all(model.defined_by_files or is_built_in(model) for model in models)

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self.models[0].evaluate(x)

    def fingerprint(self) -> str:
        return " ".join(model.fingerprint() or "" for model in self.models)

    def source_files(self) -> list[Path]:
        return [file for model in self.models for file in model.source_files()]


def _sorted_out(listed: LevelsLike | None) -> tuple[list[Model], list[int | str]]:
    """The models, and the meshes' names."""
    items = [] if listed is None else split_meshes(listed) if isinstance(listed, str) else listed
    models, names = list[Model](), list[int | str]()
    for item in items if isinstance(items, Iterable) else [items]:
        if isinstance(item, Integral | str | os.PathLike):
            try:
                names.append(mesh_name(item))
            except ValueError as error:
                raise InputError(f"a mesh in {option('levels')} {error}, not {item!r}") from None
        else:
            require_model(item, "each of levels that is no mesh")
            models.append(cast(Model, item))
    if len(models) + len(names) > MOST_LISTED:
        raise InputError(
            f"{option('levels')} may list {MOST_LISTED} meshes or models, not {len(models) + len(names)}"
        )
    if automatic := [name for name in names if is_auto(name)]:
        raise InputError(f"{option('levels')} lists single meshes, and {automatic[0]} is none")
    return models, names


def _are_alike(first: Inputs, second: Inputs) -> bool:
    """They may be named differently, but not by the same names in another order."""
    unnamed = ([replace(item, name="x") for item in inputs] for inputs in (first, second))
    return next(unnamed) == next(unnamed) and (
        first.names == second.names or {*first.names} != {*second.names}
    )


def _name_of(model: Model) -> str:
    identity = model.identity()
    return str(
        identity.get("model") or identity.get("function") or identity.get("kind") or type(model).__name__
    )


def _seconds_of(model: Model) -> float | None:
    own = model.model if isinstance(model, FileModel) else model
    if (seconds := own.seconds_per_point) is not None:
        if not (isinstance(seconds, int | float) and 0 < seconds < float("inf")):
            refuse(seconds, "seconds_per_point", "a positive number")
        return seconds
    if pde := pde_in(model):
        from pdebench.pde.level_models import modelled_seconds

        return modelled_seconds(pde, pde._domain)[0]
    return None


def _filled(seconds: list[float | None]) -> list[float]:
    """Of models that are listed cheapest first."""
    known = [each / _UNKNOWN_SHARE for each in seconds if each]
    filled = [seconds[-1] or max([_UNKNOWN_SECONDS, *known])]
    for each in seconds[-2::-1]:
        filled.append(each or filled[-1] * _UNKNOWN_SHARE)
    return filled[::-1]
