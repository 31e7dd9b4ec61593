"""How the commands show results and progress."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.table import Table
from typer import Option

JsonFlag = Annotated[bool, Option("--json", help="Print one JSON object.")]
OrdersFlag = Annotated[Path | None, Option(help="A log of orders, for Delivery-v0.")]
ShieldFlag = Annotated[bool, Option("--shield", help="Let PIBT keep the moves free of conflicts.")]
SeedFlag = Annotated[int | None, Option(min=0, max=2**32 - 1, help="[default: the config's, or 0]")]


def print_json(report: object) -> None:
    """JSON has no number that is not finite, so those become null."""
    print(json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None)))


def plain_console() -> Console:
    """Standard output, on which users' names are never read as markup."""
    return Console(markup=False, emoji=False, highlight=False)


def print_wide_table(table: Table, note: str, rows: list[dict[str, Any]]) -> None:
    """At its own width, since a table that is squeezed into the terminal loses digits."""
    console = plain_console()
    console.width = console.measure(table, options=console.options.update_width(10**4)).maximum
    console.print(table)
    notes = (f"{row['policy']}: {row['notes']}." for row in rows if row.get("notes"))
    console.print(note, *dict.fromkeys(notes), sep="\n", soft_wrap=True)


def print_warning(fault: str) -> None:
    print(f"jaxsim: warning: {fault}", file=sys.stderr)
