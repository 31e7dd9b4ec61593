"""The `jaxsim` command. Each module parses and prints for one subcommand."""

import sys

import typer

from jaxsim.cli import envs, run
from jaxsim.cli._runtime import configure_jax

app = typer.Typer(
    help="A vectorized multi-agent gridworld simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(envs.envs)


def main() -> None:
    configure_jax()
    try:
        app(prog_name="jaxsim")
    except ValueError as error:
        print(f"jaxsim: error: {error}", file=sys.stderr)
        sys.exit(2)
