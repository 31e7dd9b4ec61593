"""`jaxsim eval`"""

from pathlib import Path
from typing import Annotated

from rich.table import Table
from typer import Argument, Option

from jaxsim.cli.output import (
    JsonFlag,
    OrdersFlag,
    SeedFlag,
    ShieldFlag,
    print_json,
    print_warning,
    print_wide_table,
)
from jaxsim.experiments.evaluation import run_evaluation
from jaxsim.experiments.evaluation_cases import EvalTable
from jaxsim.means import CONFIDENCE, Estimate
from jaxsim.trials.runner import Row, Runner
from jaxsim.trials.tables import metric_names


def command(
    config: Annotated[Path, Argument(help="A TOML config. Flags override it.")],
    more_policies: Annotated[list[str] | None, Argument(metavar="POLICY", hidden=True)] = None,
    policy: Annotated[
        list[str] | None,
        Option(metavar="POLICY...", help="Built-in names, checkpoints, module:name or solve."),
    ] = None,
    map: Annotated[Path | None, Option(help="A MovingAI .map file, in place of the cases.")] = None,
    scen: Annotated[Path | None, Option(help="A MovingAI .scen file for that map.")] = None,
    agents: Annotated[int | None, Option(min=1, help="Agents in each world.")] = None,
    episodes: Annotated[int | None, Option(min=1, help="Episodes of each case.")] = None,
    seed: SeedFlag = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the results.")] = None,
    as_json: JsonFlag = False,
    shield: ShieldFlag = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Plot the metrics against the agents.")
    ] = None,
    cross: Annotated[
        bool, Option("--cross", help="Set the policies against each other, team by team.")
    ] = False,
    orders: OrdersFlag = None,
) -> None:
    """Play policies on the same seeded episodes, and compare their metrics."""
    if more_policies and more_policies[-1].endswith(".toml"):
        # The config came last, so the parser has taken a policy for it.
        config, more_policies = Path(more_policies[-1]), [str(config), *more_policies[:-1]]
    if more_policies and not policy:
        raise ValueError(f"unexpected argument {more_policies[0]!r}; policies follow --policy")
    policies = [*policy, *(more_policies or [])] if policy else None
    settings = {
        "episodes": episodes,
        "seed": seed,
        "shield": shield or None,
        "cross": cross or None,
    }
    options = {"map": map, "scen": scen, "num_agents": agents, "orders": orders}
    show = _print_json if as_json else _print_table

    def runner_for(table: EvalTable) -> Runner:
        return Runner(warn=print_warning, on_end=lambda rows: show(rows, table))

    run_evaluation(runner_for, config, policies, out, plot, settings, options)


def _print_json(results: list[Row], settings: EvalTable) -> None:
    plain = [
        result | {"metrics": {name: each._asdict() for name, each in result["metrics"].items()}}
        for result in results
    ]
    seed, shield = settings.seed, settings.shield
    print_json({"seed": seed, "shield": shield, "confidence": CONFIDENCE, "results": plain})


def _print_table(results: list[Row], settings: EvalTable) -> None:
    table, names = Table("case"), settings.metrics or metric_names(results)
    players = [label for label in results[0] if label.endswith("_policy")] or ["policy"]
    for name in ("agents", "episodes", *players, *names):
        table.add_column(name, justify="left" if name in players else "right")
    for result in results:
        first = result["policy"] == results[0]["policy"]
        if first:
            table.add_section()
        case = result["case"], f"{result['agents']:,}", f"{result['episodes']:,}"
        cells = (_cell(result["metrics"].get(name)) for name in names)
        seeds = f" ({result['seeds']} seeds)" if result["seeds"] > 1 else ""
        *others, last = (result.get(label, "") for label in players)
        table.add_row(*(case if first else [""] * 3), *others, last + seeds, *cells)
    note = f"Means, with {CONFIDENCE:.0%} confidence intervals. Seed {settings.seed}."
    if any(result["seeds"] > 1 for result in results):
        note += " A group's interval is over its seeds."
    print_wide_table(table, note + " Every policy is shielded." * settings.shield, results)


def _cell(value: Estimate | None) -> str:
    if value is None or value.mean is None:
        return ""
    digits = 0 if abs(value.mean) >= 100 else 1 if abs(value.mean) >= 10 else 3
    mean, *ends = (f"{number:z.{digits}f}" for number in value if number is not None)
    return f"{mean} [{', '.join(ends)}]" if ends else mean
