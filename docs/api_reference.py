"""A Sphinx extension that fills api.md from `pdebench.__all__`, so that no list is kept by hand."""

import inspect
import re

from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import stringify_annotation

import pdebench
from pdebench.fields.field_input import FieldInput

#: As in <!-- public: functions -->, which a repository browser hides
_MARKER = re.compile(r"<!-- public: (\S+) -->")
_MEMBERS = "\n   :members:\n   :undoc-members:\n   :special-members: __call__"
#: The entry for each kind of public name. Users do not construct results, so those show no signature.
_ENTRIES = {
    "models": ".. autoclass:: pdebench.{}" + _MEMBERS,
    "functions": ".. autofunction:: pdebench.{}",
    "results": ".. autoclass:: pdebench.{}()" + _MEMBERS,
    "errors": ".. autoexception:: pdebench.{}" + _MEMBERS + "\n   :show-inheritance:",
}


def _kind(value: object) -> str:
    if not inspect.isclass(value):
        return "functions"
    if issubclass(value, BaseException):
        return "errors"
    is_model = issubclass(value, pdebench.Model | pdebench.Input | pdebench.Inputs | FieldInput)
    return "models" if is_model else "results"


def _entries(marker: re.Match[str]) -> str:
    """Those of one kind of public name, or of all that a module offers."""
    if (wanted := marker[1]) in _ENTRIES:
        names = [name for name in pdebench.__all__ if _kind(getattr(pdebench, name)) == wanted]
        entries = [_ENTRIES[wanted].format(name) for name in names]
    else:
        entries = [f".. automodule:: {wanted}{_MEMBERS}"]
    return "\n\n".join(["```{eval-rst}", *entries, "```"])


def _fill(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = _MARKER.sub(_entries, source[0])


def _skip_overrides(app: Sphinx, what: str, name: str, *_: object) -> bool | None:
    """What every model has is described once, under Model."""
    owner = getattr(pdebench, app.env.current_document.autodoc_class, None)
    is_subclass = inspect.isclass(owner) and pdebench.Model in owner.__mro__[1:]
    return True if what == "class" and is_subclass and hasattr(pdebench.Model, name) else None


def _keep_colons(app: Sphinx, what: str, name: str, value: object, options: object, lines: list[str]) -> None:
    """Napoleon takes a field's text before its first colon for a type, so give it an empty one."""
    if what in ("attribute", "data", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def _keyword_types(app: Sphinx, what: str, name: str, value: object, *_: object) -> None:
    """Sphinx would give a class's keyword the type of the attribute that has its name."""
    if what == "class" and (shown := app.env.current_document.autodoc_annotations.get(name)):
        for keyword, parameter in inspect.signature(value).parameters.items():
            shown[keyword] = stringify_annotation(parameter.annotation, "smart")


def _require_all(app: Sphinx, env: object) -> None:
    documented = app.env.domains.python_domain.objects
    for name in pdebench.__all__:
        if f"pdebench.{name}" not in documented:
            logging.getLogger(__name__).warning(f"pdebench.{name} is missing from the API reference")


def setup(app: Sphinx) -> None:
    app.connect("source-read", _fill)
    app.connect("autodoc-skip-member", _skip_overrides)
    app.connect("autodoc-process-docstring", _keep_colons, priority=400)  # before Napoleon
    app.connect("autodoc-process-signature", _keyword_types)
    app.connect("env-check-consistency", _require_all)
