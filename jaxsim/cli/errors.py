"""How a command fails: with status 2 and one message, and with a traceback on request."""

import contextlib
import contextvars
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Annotated, Any

import jax
import typer
from typer.core import TyperCommand

from jaxsim.cli.output import print_warning

_OUT_OF_MEMORY = re.compile(r"RESOURCE_EXHAUSTED|Out of memory")
_wants_traceback = contextvars.ContextVar("wants_traceback", default=False)


def _note_traceback(wanted: bool) -> None:
    if wanted:
        _wants_traceback.set(True)


TracebackFlag = Annotated[
    bool,
    typer.Option(
        "--traceback",
        callback=_note_traceback,
        expose_value=False,
        help="Show where an error was raised.",
    ),
]
_shared_flags = typer.Typer(add_completion=False)


@_shared_flags.command()
def _flags_of_every_command(traceback: TracebackFlag = False) -> None:
    """Typer makes flags only from a signature."""


class Command(TyperCommand):
    """A subcommand, which takes `--traceback` as well as its own flags."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.extend(typer.main.get_command(_shared_flags).params)


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    _wants_traceback.set(False)
    try:
        with _showing_warnings():
            yield
    except (ValueError, MemoryError, jax.errors.JaxRuntimeError) as error:
        if (message := _message(error)) is None:
            raise
        show_traceback(error)
        print(f"jaxsim: error: {message}", file=sys.stderr)
        sys.exit(2)


@contextlib.contextmanager
def _showing_warnings() -> Iterator[None]:
    """A user needs no line of source beside a warning about the input."""
    usual = warnings.showwarning

    def show(message: Any, category: type[Warning], *where: Any) -> None:
        print_warning(message) if category is UserWarning else usual(message, category, *where)

    warnings.showwarning = show  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = usual


def show_traceback(error: BaseException) -> None:
    """If the flag was given. It includes the errors that jaxsim has reworded."""
    if _wants_traceback.get():
        for each in _chain(error):
            each.__suppress_context__ = False
        traceback.print_exception(error)


def _message(error: Exception) -> str | None:
    """None for an error that bad input does not explain."""
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
        detail = str(error).strip().partition("\n")[0].rstrip(".")
        cause = f"out of memory ({detail})" if detail else "out of memory"
        return f"{cause}. Try fewer worlds or agents, a smaller map or a smaller view_radius"
    if not isinstance(error, ValueError):
        return None
    if _wants_traceback.get() or not any(map(_is_from_other_code, _chain(error))):
        return str(error)
    return f"{error} (--traceback shows where it was raised)"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def _is_from_other_code(error: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    package = frames[-1].f_globals.get("__name__", "").partition(".")[0] if frames else "jaxsim"
    return package != "jaxsim" and package not in sys.stdlib_module_names
