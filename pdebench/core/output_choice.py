"""Choosing one of several outputs, for the jobs that make sense only for one."""

from collections.abc import Sequence
from dataclasses import replace

from pdebench.core.errors import InputError
from pdebench.core.outputs import output_index
from pdebench.core.run import Run, require_run
from pdebench.core.wording import listed, option


def output_name(run: Run) -> str:
    """What to call a run's output in a sentence: its name, a table's column, or "3 outputs"."""
    names, model = run.output_names, run.config.model
    if len(names) > 1:
        return f"{len(names):,} outputs"
    return str(model["output"]) if model.get("kind") == "table" and "output" in model else names[0]


def require_one_output(names: Sequence[str], job: str, other_way: str = "") -> None:
    """`job` is the subject of the message, such as "a surrogate"."""
    if len(names) > 1:
        raise InputError(
            f"{job} is for one output, but there are {len(names):,}: {listed(map(repr, names))}; "
            f"choose one with {option('output', 'NAME')}{other_way}"
        )


def narrowed(run: Run, output: str | None) -> Run:
    """The run of that output alone; with no name, the whole run."""
    require_run(run)
    if output is None:
        return run
    return run.output(output_index(run.output_names if run.by_output else [output_name(run)], output))


def first_level(run: Run) -> Run:
    """A multilevel run with the many rows of its cheapest model in place of its own. Any other as it is."""
    return replace(run, rows=run.levels[0].rows, levels=()) if len(run.levels) > 1 else run
