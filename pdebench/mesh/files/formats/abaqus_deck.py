"""The keywords of an Abaqus or CalculiX input deck, and which of them make its mesh."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pdebench.core.errors import InputError

#: These make or move nodes and elements that the deck does not list.
_GENERATORS = ("NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "SYSTEM")
_OF_MESH = ("NODE", "ELEMENT", "NSET", "ELSET", "SURFACE")
_DEEPEST_INCLUDE = 8
_FLATTEN = "write it as a flat deck, without parts and assemblies, that lists every node and element"


class Keyword(NamedTuple):
    #: In capitals, as are the keys of `options`
    name: str
    options: dict[str, str]
    lines: list[str]
    #: Whether it stands in a part or an instance, where sets have names of their own
    is_in_part: bool = False

    @property
    def rows(self) -> Iterator[list[str]]:
        return ([word.strip().strip('"') for word in line.rstrip(", \t").split(",")] for line in self.lines)


def mesh_keywords(path: Path) -> tuple[list[Keyword], Keyword | None]:
    """Those of the one meshed part and of its assembly; and that part's instance, if it has one."""
    keywords, kept = list(_keywords(path)), []
    meshed = {part for part, each in _with_parts(keywords) if each.name == "ELEMENT"}
    instances = [each for each in keywords if each.name == "INSTANCE"]
    used = [each for each in instances if each.options.get("PART", "").upper() in meshed]
    if len(used) > 1 or (not used and len(meshed - {None}) > 1):
        raise InputError(f"it is an assembly of several parts; {_FLATTEN}")
    instance = used[0] if used else None
    own = instance.options["PART"].upper() if instance else next(iter(meshed - {None}), None)
    for part, each in _with_parts(keywords):
        if (each.name in _GENERATORS and each.lines) or (
            each.name == "NODE" and each.options.get("SYSTEM", "R").upper() != "R"
        ):
            raise InputError(f"it uses *{each.name} to make or move nodes or elements; {_FLATTEN}")
        if each.name not in _OF_MESH or part not in (None, own):
            continue
        if instance and part is None:
            # The assembly numbers its own nodes and elements, such as reference points, from 1 again.
            is_numbered = any(row[0].isdecimal() for row in each.rows)
            if is_numbered and each.options.get("INSTANCE", "").upper() != instance.options["NAME"].upper():
                continue
        kept.append(each._replace(is_in_part=part is not None))
    return kept, instance


def _with_parts(keywords: list[Keyword]) -> Iterator[tuple[str | None, Keyword]]:
    """Each after the name of the part that it describes, in capitals, if any."""
    part = None
    for each in keywords:
        if each.name in ("PART", "INSTANCE"):
            part = each.options.get("NAME" if each.name == "PART" else "PART", "").upper()
        elif each.name in ("END PART", "END INSTANCE"):
            part = None
        yield part, each


def _keywords(path: Path) -> Iterator[Keyword]:
    current = Keyword("", {}, [])
    for line in _lines(path):
        if line.startswith("*"):
            yield current
            current = _parsed(line)
            if current.name in _OF_MESH and "INPUT" in current.options:
                current.lines.extend(_lines(path.parent / current.options["INPUT"]))
        else:
            current.lines.append(line)
    yield current


def _lines(path: Path, depth: int = 0) -> Iterator[str]:
    """Without comments, and with those of the files that it includes."""
    if depth > _DEEPEST_INCLUDE:
        raise InputError(f"{path.name} includes itself")
    for line in map(str.strip, path.read_text("utf-8-sig", errors="replace").splitlines()):
        if line[:8].upper() == "*INCLUDE":
            yield from _lines(path.parent / _parsed(line).options["INPUT"], depth + 1)
        elif line.strip(", \t") and not line.startswith("**"):
            yield line


def _parsed(line: str) -> Keyword:
    name, *options = line[1:].split(",")
    pairs = (option.partition("=") for option in options)
    values = {key.strip().upper(): value.strip().strip('"') for key, _, value in pairs}
    return Keyword(" ".join(name.upper().split()), values, [])
