"""The `jaxsim` command. Each public module is a subcommand, whose `command` parses and prints."""

import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from jaxsim.cli._runtime import configure_jax

app = typer.Typer(
    help="A vectorized multi-agent gridworld simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(__path__):
    if not module.name.startswith("_"):
        app.command(module.name)(pkgutil.resolve_name(f"jaxsim.cli.{module.name}:command"))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"jaxsim {version('jaxsim-grid')}, JAX {version('jax')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the versions.")
    ] = False,
) -> None:
    pass


def main() -> None:
    configure_jax()
    try:
        app(prog_name="jaxsim")
    except ValueError as error:
        print(f"jaxsim: error: {error}", file=sys.stderr)
        sys.exit(2)
