"""A whole sweep: the rows that its CSV lacks, and then the plot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jaxsim.experiments.sweep.inputs import Inputs
from jaxsim.experiments.sweep.instances import Label, SweepTable, read_instances
from jaxsim.experiments.sweep.players import plan_rules, read_players
from jaxsim.experiments.sweep.plot import draw
from jaxsim.experiments.sweep.rows import sweep_trial
from jaxsim.files.reading import FilePath
from jaxsim.files.writing import require_csv, sole_writer
from jaxsim.formats.config import load_config
from jaxsim.formats.sweep_results import Results
from jaxsim.trials.runner import Runner
from jaxsim.trials.tables import require_plot


class Swept(NamedTuple):
    rows: list[dict[str, str]]
    num_new: int
    picture: Path | None


def run_sweep(
    runner: Runner,
    config: FilePath,
    policies: Any,
    shield: bool | None,
    out: Path | None,
    on_error: Callable[[Exception], None] = lambda error: None,
) -> Swept:
    """`policies` and `shield` replace the config's, unless they are None.

    Without `out`, nothing is written. `on_error` is given each exception that becomes a row's
    `reason`.
    """
    if out:
        require_csv(out)
    file, picture = load_config(config), out and out.with_suffix(".png")
    table = file.table("sweep", SweepTable)
    table.shield = table.shield if shield is None else bool(shield)
    players, contents = read_players(file, table, policies, rules := plan_rules(file))
    inputs = Inputs(file.path.parent, contents)
    instances = read_instances(file, table, list(players))
    with sole_writer(out):
        if picture:
            require_plot(picture)
        results, saved = Results(out), out.stat().st_mtime if out and out.exists() else 0
        found = ((each, results.rows[each.key]) for each in instances if each.key in results.rows)
        results.retire({each.key for each, row in found if not inputs.still_hold(each, row, saved)})
        waiting = [
            sweep_trial(
                file, each, players[Label(each.policy, each.settings)], inputs, rules, on_error
            )
            for each in instances
            if each.key not in results.rows
        ]
        runner.run(waiting, save=lambda rows: results.append(rows[-1]))
        rows = [results.rows[instance.key] for instance in instances]
        if picture:
            draw(rows, picture)
    return Swept(rows, len(waiting), picture)
