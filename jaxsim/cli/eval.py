"""`jaxsim eval`"""

import contextlib
from pathlib import Path
from typing import Annotated, Any

import jax
import msgspec
from rich.table import Table
from typer import Argument, Option

from jaxsim._inputs import OptionError, unknown
from jaxsim.cli._files import require_csv, require_not_input
from jaxsim.cli._output import JsonFlag, SeedFlag, plain_console, progress_bar
from jaxsim.cli._policies import explaining_faults, load_policy, sight_of, warn_of_invalid_actions
from jaxsim.cli._suite import EvalTable, read_cases
from jaxsim.env import Env
from jaxsim.formats._atomic import write_atomically
from jaxsim.formats._spreadsheet import csv_bytes
from jaxsim.formats.config import Config, load_config
from jaxsim.policy import Policy
from jaxsim.train._evaluation import CONFIDENCE, Estimate, estimates, play_parts

Result = dict[str, Any]

_LABELS = ("case", "env", "agents", "policy", "episodes")


def command(
    config: Annotated[Path, Argument(help="A TOML config. Flags override it.")],
    more_policies: Annotated[list[str] | None, Argument(metavar="POLICY", hidden=True)] = None,
    policy: Annotated[
        list[str] | None,
        Option(metavar="POLICY...", help="Built-in names, checkpoints or module:name."),
    ] = None,
    map: Annotated[Path | None, Option(help="A MovingAI .map file, in place of the cases.")] = None,
    scen: Annotated[Path | None, Option(help="A MovingAI .scen file for that map.")] = None,
    agents: Annotated[int | None, Option(min=1, help="Agents in each world.")] = None,
    episodes: Annotated[int | None, Option(min=1, help="Episodes of each case.")] = None,
    seed: SeedFlag = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the results.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Play policies on the same seeded episodes, and compare their metrics."""
    if more_policies and more_policies[-1].endswith(".toml"):
        # The config came last, so the parser has taken a policy for it.
        config, more_policies = Path(more_policies[-1]), [str(config), *more_policies[:-1]]
    file = load_config(config)
    table = file.table("eval", EvalTable)
    table.episodes, table.seed = episodes or table.episodes, table.seed if seed is None else seed
    if more_policies and not policy:
        raise ValueError(f"unexpected argument {more_policies[0]!r}; policies follow --policy")
    policies = _load_policies(file, table, [*(policy or []), *(more_policies or [])])
    cases = read_cases(file, table, {"map": map, "scen": scen, "num_agents": agents})
    if out:
        require_not_input(out, config, *(path for case in cases for path in case.inputs))
        require_csv(out)
    # Every case is made before any is played, so that a fault in the last one wastes no time.
    jobs = [
        (case.name, name, *case.make(sight_of(player)))
        for case in cases
        for name, player in policies.items()
    ]
    _require_metrics(file, table.metrics or [], {batch.env: parts[0] for *_, batch, parts in jobs})

    results: list[Result] = []
    with write_atomically(out) if out else contextlib.nullcontext() as sheet, progress_bar() as bar:
        for case, name, id, batch, parts in bar.track(jobs, description="Evaluating"):
            with explaining_faults(name):
                played = play_parts(table.seed, batch, policies[name], parts)
            warn_of_invalid_actions(name, *played)
            labels = case, id, int(parts[0].num_active), name, batch.num_worlds * len(parts)
            results.append(dict(zip(_LABELS, labels, strict=True)) | {"metrics": estimates(played)})
        if sheet:
            sheet.write(csv_bytes(_sheet(results)))

    if as_json:
        for result in results:
            result["metrics"] = {name: each._asdict() for name, each in result["metrics"].items()}
        report = {"seed": table.seed, "confidence": CONFIDENCE, "results": results}
        print(msgspec.json.encode(report).decode())
    else:
        _print_table(results, table.metrics or _metric_names(results), table.seed)


def _load_policies(file: Config, table: EvalTable, names: list[str]) -> dict[str, Policy]:
    if names:
        return {name: load_policy(name) for name in names}
    try:
        return {name: load_policy(name, folder=file.path.parent) for name in table.policies}
    except OptionError as error:
        raise file.error("eval", "policies", str(error)) from None


def _require_metrics(file: Config, wanted: list[str], tasks: dict[Env[Any, Any], Any]) -> None:
    known = {"return"}
    for env, params in tasks.items():
        if not known.issuperset(wanted):
            state, _ = jax.eval_shape(env.reset, jax.random.key(0), params)
            known.update(jax.eval_shape(env.metrics, state))
    for name in set(wanted) - known:
        raise file.error("eval", "metrics", unknown("metric", name, known))


def _metric_names(results: list[Result]) -> list[str]:
    return list(dict.fromkeys(name for result in results for name in result["metrics"]))


def _sheet(results: list[Result]) -> list[list[object]]:
    names = _metric_names(results)
    rows: list[list[object]] = [
        [*_LABELS, *(name + end for name in names for end in ("", "_low", "_high"))]
    ]
    for result in results:
        numbers = (part for name in names for part in result["metrics"].get(name, [None] * 3))
        rows.append([*(result[label] for label in _LABELS), *numbers])
    return rows


def _print_table(results: list[Result], names: list[str], seed: int) -> None:
    table = Table("case")
    for name in ("agents", "episodes", "policy", *names):
        table.add_column(name, justify="left" if name == "policy" else "right")
    for result in results:
        first = result["policy"] == results[0]["policy"]
        if first:
            table.add_section()
        case = result["case"], f"{result['agents']:,}", f"{result['episodes']:,}"
        cells = (_cell(result["metrics"].get(name)) for name in names)
        table.add_row(*(case if first else [""] * 3), result["policy"], *cells)
    console = plain_console()
    # A table that is squeezed into the terminal loses digits.
    console.width = console.measure(table, options=console.options.update_width(10**4)).maximum
    console.print(table)
    console.print(
        f"Means, with {CONFIDENCE:.0%} confidence intervals. Seed {seed}.", soft_wrap=True
    )


def _cell(value: Estimate | None) -> str:
    if value is None:
        return ""
    digits = 0 if abs(value.mean) >= 100 else 1 if abs(value.mean) >= 10 else 3
    mean, *ends = (f"{number:z.{digits}f}" for number in value if number is not None)
    return f"{mean} [{', '.join(ends)}]" if ends else mean
