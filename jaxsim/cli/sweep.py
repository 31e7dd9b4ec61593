"""`jaxsim sweep`"""

import collections
import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxsim._inputs import OptionError
from jaxsim._sweep.instances import SOLVE, read_sweep
from jaxsim._sweep.rows import Runner
from jaxsim.cli._files import require_csv
from jaxsim.cli._options import make_env
from jaxsim.cli._output import JsonFlag, progress_bar
from jaxsim.cli._policies import load_policy
from jaxsim.formats._atomic import require_writable
from jaxsim.formats.config import Config, load_config
from jaxsim.formats.results import Results
from jaxsim.policy import Policy


def command(
    config: Annotated[Path, Argument(help="A TOML config with a [sweep] table.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Rows that it has are not run again.")],
    as_json: JsonFlag = False,
) -> None:
    """Solve or play many MovingAI instances into a CSV, with a plot beside it."""
    from jaxsim._sweep.plot import draw  # matplotlib would slow the start of every command

    require_csv(out)
    file, picture = load_config(config), out.with_suffix(".png")
    table, instances = read_sweep(file)
    policies = {name: _checked_policy(file, name) for name in table.policies if name != SOLVE}
    runner = Runner(
        config.parent,
        table,
        policies,
        lambda policy, one: make_env(file, policy, scenarios=one)[1:],
    )
    for path in (out, picture):
        require_writable(path)
    results = Results(out)

    waiting = [instance for instance in instances if instance.key not in results.rows]
    with progress_bar() as bar:
        task = bar.add_task(
            "Sweeping", total=len(instances), completed=len(instances) - len(waiting)
        )
        for instance in waiting:
            results.append(runner.row(instance))
            bar.advance(task)
    rows = [results.rows[instance.key] for instance in instances]
    draw(rows, picture)

    statuses = collections.Counter(row["status"] for row in rows)
    if as_json:
        print(json.dumps({"rows": len(rows), "new": len(waiting), "statuses": statuses}))
        return
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    print(f"{len(rows):,} rows, {len(waiting):,} of them new: {counts}.\nSee {out} and {picture}.")
    if first := next((row for row in rows if row["status"] == "error"), None):
        print(f"The first error: {first['reason']}")


def _checked_policy(config: Config, name: str) -> Policy:
    try:
        policy = load_policy(name, folder=config.path.parent)
    except OptionError as error:
        raise config.error("sweep", "policies", str(error)) from None
    # A fault in [env] is the config's, and must not become an error in every row.
    make_env(config, policy)
    return policy
