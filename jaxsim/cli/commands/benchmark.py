"""`jaxsim benchmark`"""

import itertools
from operator import itemgetter
from pathlib import Path
from typing import Annotated

from rich.table import Table
from typer import Argument, Option

from jaxsim.cli.output import JsonFlag, ShieldFlag, print_json, print_warning, print_wide_table
from jaxsim.inputs.values import require_choice
from jaxsim.pogema.playing import pogema_trials
from jaxsim.pogema.references import CREDIT, beside_published
from jaxsim.pogema.suites import MODES, SUITES
from jaxsim.trials.lineup import Lineup
from jaxsim.trials.runner import Row, Runner
from jaxsim.trials.tables import BENCHMARK, flat, tabulate

_DECIMALS = {"CSR": 3, "ISR": 3, "SoC": 1, "makespan": 1, "throughput": 3, "throughput_256": 3}
_DECIMALS |= {"plan_seconds": 3}


def command(
    name: Annotated[str, Argument(metavar="pogema", help="The benchmark.")],
    folder: Annotated[Path, Argument(help="A clone of pogema-benchmark, or its folder of suites.")],
    policy: Annotated[
        list[str],
        Option(metavar="POLICY...", help="Built-in names, checkpoints, module:name or solve."),
    ],
    more_policies: Annotated[list[str] | None, Argument(metavar="POLICY", hidden=True)] = None,
    suite: Annotated[
        list[str] | None,
        Option(metavar="|".join(SUITES), help="May be repeated. [default: all in the folder]"),
    ] = None,
    mode: Annotated[str, Option(metavar="|".join(MODES))] = "mapf",
    agents: Annotated[
        list[int] | None, Option(min=1, help="May be repeated. [default: each suite's teams]")
    ] = None,
    episodes: Annotated[
        int | None, Option(min=1, help="Play only this many episodes of each row.")
    ] = None,
    time_limit: Annotated[float, Option(min=0, help="Seconds for each instance's plan.")] = 1.0,
    shield: ShieldFlag = False,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Of the policies' choices.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the results.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Play policies on a published benchmark, and show them beside its results."""
    require_choice("benchmark", name, ["pogema"])
    for word in more_policies or []:
        if word in SUITES or word.isdecimal():
            raise ValueError(f"unexpected argument {word!r}; repeat --suite or --agents for each")
    lineup = Lineup([*policy, *(more_policies or [])], shield)
    choices = suite, mode, agents, episodes, time_limit, seed
    trials = pogema_trials(folder, lineup, *choices)
    show = _print_json if as_json else _print_table
    settings = {"seed": seed, "shield": shield, "time_limit": time_limit}
    runner = Runner(warn=print_warning, on_end=lambda rows: show([*map(flat, rows)], settings))
    tabulate(runner, trials, out, BENCHMARK)


def _print_json(rows: list[Row], settings: Row) -> None:
    published = [row for row in beside_published(rows) if row.pop("published")]
    print_json(settings | {"results": rows, "published": published, "credit": CREDIT})


def _print_table(rows: list[Row], settings: Row) -> None:
    rows = beside_published(rows)
    metrics = [name for name in _DECIMALS if any(name in row for row in rows)]
    table = Table()
    for name in ("suite", "agents", "policy", "episodes", *metrics):
        table.add_column(name, justify="left" if name in ("suite", "policy") else "right")
    for (suite, agents), section in itertools.groupby(rows, itemgetter("suite", "agents")):
        table.add_section()
        for index, row in enumerate(section):
            case = ("", "") if index else (suite, str(agents))
            means = (f"{row[name]:.{_DECIMALS[name]}f}" if name in row else "" for name in metrics)
            style = None if row["published"] else "bold"
            table.add_row(*case, _label(row), str(row["episodes"]), *means, style=style)
    notes = ["Means over the episodes." + (" The policies are shielded." * settings["shield"])]
    if "throughput_256" in metrics:
        notes.append("On the mazes, throughput is over 128 steps, and throughput_256 over 256.")
    if any(row["published"] for row in rows):
        notes.append(f"* Published by {CREDIT}.")
    if others := dict.fromkeys(row["suite"] for row in rows if row.get("maps") == "other"):
        notes.append(f"The maps of {', '.join(others)} are not those of the published results.")
    print_wide_table(table, "\n".join(notes), rows)


def _label(row: Row) -> str:
    if row["published"]:
        return f"{row['policy']} *"
    return str(row["policy"]) + (f" ({row['seeds']} seeds)" if row["seeds"] > 1 else "")
