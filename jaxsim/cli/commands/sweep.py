"""`jaxsim sweep`"""

import collections
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from jaxsim.cli.errors import show_traceback
from jaxsim.cli.output import JsonFlag, ShieldFlag, print_json, print_warning
from jaxsim.experiments.sweep.inputs import FAILURES
from jaxsim.trials.runner import Runner


def command(
    config: Annotated[Path, Argument(help="A TOML config with a [sweep] table.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Its rows are kept if they still hold.")],
    as_json: JsonFlag = False,
    shield: ShieldFlag = False,
) -> None:
    """Solve or play many MovingAI instances into a CSV, with a plot. Exits with 1 after a crash."""
    # matplotlib would slow the start of every command.
    from jaxsim.experiments.sweep.running import run_sweep

    runner = Runner(warn=print_warning)
    rows, num_new, picture = run_sweep(runner, config, None, shield or None, out, show_traceback)
    statuses = collections.Counter(row["status"] for row in rows)
    failed = [row for row in rows if row["status"] in FAILURES]
    if as_json:
        print_json({"rows": len(rows), "new": num_new, "statuses": statuses})
    else:
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        print(f"{len(rows):,} rows, {num_new:,} of them new: {counts}.\nSee {out} and {picture}.")
        for row in failed[:1]:
            print(f"The first error: {row['reason']}")
    # A single error may be its instance's fault, such as a scenario with too few agents.
    working = {row["policy"] for row in rows if row["status"] not in FAILURES}
    raise Exit(int("crashed" in statuses or any(row["policy"] not in working for row in failed)))
