"""Dispatches to a command, and turns any failure into one message and an exit status."""

import sys
import time
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from pdebench import __version__
from pdebench.cli.commands import COMMANDS
from pdebench.cli.repeated_flags import NoLostValues
from pdebench.core.errors import Interrupted, PdebenchError, SampleError
from pdebench.core.wording import name_settings_as_flags
from pdebench.parallel.exhaustion import lack_of_memory, out_of_memory_message
from pdebench.parallel.launchers import launched_rank, launched_ranks
from pdebench.parallel.ranks import world
from pdebench.parallel.signals import StopRequest

#: How long a failing rank waits to learn whether the others fail too
_AGREEMENT_SECONDS = 5.0
_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pdebench {__version__}")
        raise typer.Exit


def application() -> typer.Typer:
    app = typer.Typer(cls=_OnDemand, no_args_is_help=True, **_PLAIN)

    @app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
    def pdebench(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Print the version.")
        ] = False,
    ) -> None:
        """Active subspaces of PDEs with many random inputs, and of your own models.

        The benchmark is -div(a grad u) = 1 on the unit square, where log a has the covariance
        σ² exp(-‖s - t‖₁ / (2ℓ)), and f is the average of u on the right edge.
        """

    for name, text in COMMANDS.items():
        app.command(name, help=text)(lambda: None)  # for the list of commands alone
    return app


def build_command(name: str) -> Any:
    """The command with all its flags."""
    function = getattr(import_module(f"pdebench.cli.{name}_command"), name)
    app = typer.Typer(**_PLAIN)
    app.command(name, cls=_Guarded, help=COMMANDS[name])(function)
    return typer.main.get_command(app)


class _OnDemand(TyperGroup):
    """Builds only the chosen command, since its flags load the settings, and with them pydantic."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, build_command(name) if name else None, rest


class _Guarded(NoLostValues):
    """Handles failures inside the command, before Typer can take an interrupt for its own."""

    def invoke(self, ctx: Any) -> None:
        failures, stop = None, ctx.obj or StopRequest()
        name_settings_as_flags()
        try:
            # Until here a signal has only been noted, so that no rank leaves the others inside MPI's start.
            if (job := world()).comm:
                # On a copy, as MPICH complains at exit of a wait on COMM_WORLD that a signal cut short.
                failures, job.comm = job.comm.Dup(), job.comm.Dup()
            with stop.interruptible(every_time=True):
                super().invoke(ctx)
        except (typer.Exit, BrokenPipeError):  # Typer ends quietly when the reader, such as head, has gone
            raise
        except BaseException as error:
            # A signal can surface as another error, such as that of a compiler which it ended too.
            _fail(error if isinstance(error, Interrupted) else stop.error or error, failures)
        finally:
            name_settings_as_flags(False)


def _fail(error: BaseException, failures: Any) -> NoReturn:
    """Print one message for the whole job, and end every rank. `failures` is a spare communicator."""
    message, status = _explain(error)
    everywhere = True
    if failures:
        request, deadline = (
            failures.Ibarrier(),
            time.monotonic() + _AGREEMENT_SECONDS + launched_rank() ** 0.3,
        )
        while not (everywhere := request.Test()) and time.monotonic() < deadline:
            time.sleep(0.01)
    if launched_rank() == 0 or launched_ranks() == 1 or not everywhere:
        print(message, file=sys.stderr, flush=True)
    if not everywhere:
        time.sleep(0.2)  # or the launcher may drop the message
        failures.Abort(status)
    if launched_ranks() > 1 and not failures and launched_rank():
        time.sleep(2)  # a launcher may end all tasks at the first exit, before rank 0 has spoken
    sys.exit(status)


def _explain(error: BaseException) -> tuple[str, int]:
    # A failed sample names its own cause, with its inputs.
    if not isinstance(error, SampleError | Interrupted) and (lack := lack_of_memory(error)):
        return f"error: {out_of_memory_message(lack)}", 1
    if isinstance(error, PdebenchError):
        return f"error: {error}", error.exit_status
    if isinstance(error, Interrupted):
        return str(error), error.exit_status
    if isinstance(error, OSError):
        return f"error: {error}", 1
    import traceback

    return "".join(traceback.format_exception(error)), 1
