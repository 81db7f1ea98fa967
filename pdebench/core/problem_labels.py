"""Which catalogue problem a model is, so that the files made from it can say so."""

from typing import Any
from weakref import WeakKeyDictionary

from pdebench.core.model import Model

# Kept beside the models and not in them, since a copy with another field or mesh is no longer that problem.
_labels: WeakKeyDictionary[Model, dict[str, Any]] = WeakKeyDictionary()


def set_problem_label(model: Model, label: dict[str, Any]) -> None:
    _labels[model] = label


def problem_label(model: Model) -> dict[str, Any] | None:
    """The problem's "name" and "version", and its "mesh" if that is not the problem's own."""
    # A user's model may not be hashable.
    return next((dict(label) for known, label in list(_labels.items()) if known is model), None)


def labelled_details(model: Model, solved: Model | None = None) -> dict[str, Any]:
    """The details of the model, or of the one `solved` for it, with any label under "problem"."""
    details, label = (solved or model).details(), problem_label(model)
    if label is None:
        return details
    remark = ", but on another mesh, where its reference values do not hold" * ("mesh" in label)
    note = f"This is the catalogue's problem {label['name']}, version {label['version']}{remark}."
    return details | {"problem": label, "notes": [note, *details.get("notes", ())]}
