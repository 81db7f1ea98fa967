"""Compute the reference values of a catalogue problem, and print them as the package stores them.

python -m pdebench.catalogue.recompute long 32:65536 4096
"""

import argparse
import json
from collections.abc import Sequence

import numpy as np

from pdebench.catalogue.integration import REPLICATES, IntegratedLevel, integrate
from pdebench.catalogue.named_problem import problem
from pdebench.catalogue.replicate_errors import values_and_errors
from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError, PdebenchError

_PROGRAM = "python -m pdebench.catalogue.recompute"


def recompute(name: str, levels: Sequence[str], seed: int = 0) -> str:
    """The text of a file in computed/. Each level is MESH:POINTS, or POINTS for the problem's own mesh."""
    if seed < 0:
        raise InputError(f"the seed should be 0 or more, not {seed}")
    wanted = [_parsed(level) for level in levels]
    integrals = integrate(
        [IntegratedLevel(problem(name, mesh=mesh).model, points) for mesh, points in wanted], seed
    )
    command = f"{_PROGRAM} {name} {' '.join(levels)}{f' --seed {seed}' if seed else ''}"
    lines = [
        f'  "{quantity}": {json.dumps({"value": _rounded(value, 10), "error": _rounded(error, 3)})}'
        for quantity, (value, error) in values_and_errors(integrals).items()
    ]
    return f'{{\n "command": {json.dumps(command)},\n "reference": {{\n' + ",\n".join(lines) + "\n }\n}"


def _parsed(level: str) -> tuple[str | None, int]:
    mesh, _, count = level.rpartition(":")
    if not count.isdecimal() or int(count).bit_count() != 1:
        raise InputError(f"a level is MESH:POINTS or POINTS, where POINTS is a power of 2, and not {level!r}")
    return mesh or None, int(count)


def _rounded(numbers: Floats, digits: int) -> object:
    return np.vectorize(lambda number: float(f"{number:.{digits}g}"))(numbers).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(_PROGRAM, description=__doc__.partition("\n")[0])
    parser.add_argument("name", help="a problem that `pdebench problems` lists")
    parser.add_argument(
        "levels",
        nargs="+",
        metavar="[MESH:]POINTS",
        help=f"the points in each of {REPLICATES} replicates; coarser meshes may go first, to save time",
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives an independent estimate")
    arguments = parser.parse_args()
    try:
        print(recompute(arguments.name, arguments.levels, arguments.seed))
    except PdebenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
