"""The `jaxsim` command. Its subcommands are the modules of `commands`."""

import atexit
import gc
import pkgutil
from importlib.metadata import version
from typing import Annotated

import typer

from jaxsim.cli import commands
from jaxsim.cli.errors import Command, TracebackFlag, reporting_errors
from jaxsim.cli.runtime import configure_jax
from jaxsim.cli.stopping import stopping_on_ctrl_c
from jaxsim.runtime.interrupts import watching_ctrl_c

app = typer.Typer(
    help="A vectorized multi-agent gridworld simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    _command = pkgutil.resolve_name(f"{commands.__name__}.{module.name}:command")
    app.command(module.name, cls=Command)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"jaxsim {version('jaxsim-grid')}, JAX {version('jax')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the versions.")
    ] = False,
    traceback: TracebackFlag = False,
) -> None:
    pass


def main() -> None:
    atexit.register(gc.freeze)  # or Python would spend 0.2 s on collecting the libraries' objects
    # The inner watch keeps an error that Ctrl-C has caused from being reported.
    with stopping_on_ctrl_c(), reporting_errors(), watching_ctrl_c():
        configure_jax()
        app(prog_name="jaxsim")
