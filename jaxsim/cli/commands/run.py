"""`jaxsim run`"""

from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Option

from jaxsim.cli.output import (
    JsonFlag,
    OrdersFlag,
    SeedFlag,
    ShieldFlag,
    plain_console,
    print_json,
    print_warning,
)
from jaxsim.experiments.run import RunJob
from jaxsim.files.writing import sole_writer
from jaxsim.trials.runner import Runner


def command(
    config: Annotated[Path | None, Argument(help="A TOML config. Flags override it.")] = None,
    env: Annotated[str | None, Option(metavar="ID", help="[default: Pathfinding-v0]")] = None,
    map: Annotated[Path | None, Option(help="A MovingAI .map file.")] = None,
    scen: Annotated[Path | None, Option(help="A MovingAI .scen file for that map.")] = None,
    agents: Annotated[int | None, Option(min=1, help="Agents in each world.")] = None,
    worlds: Annotated[int | None, Option(min=1, help="Worlds played side by side.")] = None,
    steps: Annotated[int | None, Option(min=1, help="The time limit of an episode.")] = None,
    policy: Annotated[
        str | None, Option(help="Built in, solve, a checkpoint or module:name.")
    ] = None,
    record: Annotated[Path | None, Option(help="Save world 0 here, for jaxsim view.")] = None,
    seed: SeedFlag = None,
    as_json: JsonFlag = False,
    shield: ShieldFlag = False,
    league: Annotated[Path | None, Option(help="A League of Robot Runners problem.")] = None,
    league_out: Annotated[Path | None, Option(help="Save its result here, for PlanViz.")] = None,
    orders: OrdersFlag = None,
) -> None:
    """Play one episode in each world, and report the mean metrics and the speed."""
    options = {"id": env, "map": map, "scen": scen, "num_agents": agents, "max_steps": steps}
    options["orders"] = orders
    if league is None and league_out is not None:
        raise ValueError("--league-out needs a problem: give it with --league")
    run = RunJob.create(config, policy, worlds, seed, shield)
    trial = (
        run.league_trial(league, league_out, options, record)
        if league
        else run.trial(options, record)
    )
    with sole_writer(record), sole_writer(league_out):
        (report,) = Runner(warn=print_warning).run([trial])
    (print_json if as_json else _print_table)(report)


def _print_table(report: dict[str, Any]) -> None:
    console, shielded = plain_console(), " behind a shield" if report["shield"] else ""
    console.print(
        "{env}, {size[0]}x{size[1]}: {worlds:,} x {agents:,} agents, "
        "policy {policy}{0}, on {devices} x {platform}".format(shielded, **report),
        soft_wrap=True,
    )
    table = Table("metric")
    table.add_column("mean", justify="right")
    for name, value in report["metrics"].items():
        table.add_row(name, "" if value is None else f"{value:,.3f}".rstrip("0").rstrip("."))
    table.add_section()
    if "seconds_per_step" in report:
        table.add_row("seconds a step", f"{report['seconds_per_step']:.3g}")
    table.add_row("agent-steps/s", f"{report['agent_steps_per_second']:,.0f}")
    table.add_row("set-up seconds", f"{report['setup_seconds']:.2f}")
    table.add_row("compile seconds", f"{report['compile_seconds']:.1f}")
    console.print(table)
    if "notes" in report:
        console.print(f"{report['policy']}: {report['notes']}.", soft_wrap=True)
