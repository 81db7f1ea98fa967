"""What must hold for everything that `pb.*` gives or returns, so that a new name cannot fall short."""

import ast
import dataclasses
import inspect
import re
import typing
from collections import Counter
from functools import cached_property
from pathlib import Path

import pytest

import pdebench as pb
from pdebench.core.communicator import Comm

PUBLIC = {name: getattr(pb, name) for name in pb.__all__}
CLASSES = {name: item for name, item in PUBLIC.items() if isinstance(item, type)}
#: Attributes whose classes users never make or name
MACHINERY = {"Run.rows", "Ridge.scale", "Ridge.function", "Ridge.folds", "Ridge.trimmed"}
MACHINERY |= {"Samples.failed", "Failures.records", "Failures.compared"}
MACHINERY |= {"Level.rows", "Diffusion.settings", "Diffusion.field"}
MACHINERY |= {"PDE.settings", "RandomField.settings"}


def is_ours(item):
    return getattr(item, "__module__", "").startswith("pdebench")


def own_bases(cls):
    return list(filter(is_ours, reversed(cls.__mro__)))


def functions():
    """Functions, and the methods, properties and hand-written constructors of classes."""
    found = {name: item for name, item in PUBLIC.items() if name not in CLASSES}
    for label, cls in CLASSES.items():
        for name, member in {k: v for base in own_bases(cls) for k, v in vars(base).items()}.items():
            member = member.func if isinstance(member, cached_property) else member
            member = getattr(member, "fget", getattr(member, "__func__", member))
            is_written = name == "__init__" and not dataclasses.is_dataclass(cls)
            if inspect.isfunction(member) and (name[0] != "_" or name == "__call__" or is_written):
                found[f"{label}.{name}"] = member
    return found


FUNCTIONS = functions()


def hints(item):
    return typing.get_type_hints(item, localns={"Floats": object, **CLASSES})


def parts(annotation):
    """All that an annotation is made of. Arrays, JSON data and mpi4py's communicator need no export."""
    origin = typing.get_origin(annotation)
    if annotation in (dict[str, typing.Any], Comm) or getattr(origin, "__module__", "").startswith("numpy"):
        return
    yield annotation
    for argument in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from parts(argument)


def faults_of(annotation):
    return [
        part
        for part in parts(annotation)
        if part is typing.Any or (isinstance(part, type) and is_ours(part) and part not in CLASSES.values())
    ]


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_a_call_is_typed_with_public_types_and_documented(name):
    function, (owner, _, method) = FUNCTIONS[name], name.partition(".")
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    assert not [p.name for p in parameters if p.kind is p.VAR_KEYWORD]
    types = hints(function)
    assert types.keys() == {"return", *(p.name for p in parameters)}
    assert not faults_of(list(types.values()))
    text = inspect.getdoc(CLASSES[owner] if method == "__init__" else function)
    assert text
    arguments = re.search(r"^Args:\n((?: +.*\n?)+)", text, re.M)
    documented = re.findall(r"^    \*?(\w+): ", arguments[1], re.M) if arguments else []
    assert sorted(documented) == sorted(p.name for p in parameters)


@pytest.mark.parametrize("name", CLASSES)
def test_attributes_are_typed_with_public_types_and_documented(name):
    cls = CLASSES[name]
    assert cls.__doc__
    assert not cls.__doc__.startswith(f"{name}(")  # what a dataclass writes for itself
    source = "".join(map(inspect.getsource, own_bases(cls)))
    own = {key for base in own_bases(cls) for key in inspect.get_annotations(base) if key[0] != "_"}
    types = hints(cls)
    assert not [key for key in own if f"{name}.{key}" not in MACHINERY and faults_of(types[key])]
    assert not [key for key in own if not re.search(rf"#: .*\n    {key}: |\n        {key}: \S", source)]


def test_no_two_classes_or_modules_share_a_name():
    files = list(Path(pb.__file__).parent.rglob("*.py"))
    modules = [file.parent.name if file.stem == "__init__" else file.stem for file in files]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    classes = [node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef)]
    shared = {name for name, count in Counter(classes + modules).items() if count > 1}
    # The first release documents pdebench.pde.fields.
    assert shared == {"settings", "fields"}
