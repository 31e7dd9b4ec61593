"""The POGEMA benchmark (Skrynnik et al., ICLR 2025): its suites, instances and metrics."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxsim.files.reading import FilePath


def benchmark_pogema(
    folder: FilePath,
    policies: Any,
    *,
    suites: str | Iterable[str] | None = None,
    mode: str = "mapf",
    agents: int | Iterable[int] | None = None,
    episodes: int | None = None,
    time_limit: float = 1.0,
    shield: bool = False,
    seed: int = 0,
    published: bool = False,
    out: FilePath | None = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Play policies on the POGEMA benchmark's instances, as `jaxsim benchmark pogema` does.

    Args:
        folder: A clone of pogema-benchmark, or a folder that holds its `NN-suite/maps.yaml`.
        policies: Policies as `evaluate` takes them.
        suites: Any of "random", "mazes", "warehouse", "movingai" and "puzzles". By default, all
            that the folder has.
        mode: "mapf" or "lifelong".
        agents: The sizes of the teams. By default, each suite's own. A size is played in the
            suites that have it, or in all of them if none has.
        episodes: How many of each row's episodes to play, from the first. By default, all.
        time_limit: The seconds that "solve" or a `planner` has for each instance.
        shield: Whether to wrap every policy but "solve" in `jaxsim.policies.Shielded`.
        seed: The seed of the policies' choices. The instances do not depend on it.
        published: Whether to return the published means too, as rows with no intervals. Every row
            then has the key `published`. A suite whose maps are not the benchmark's gets none.
        out: A CSV file for the rows that were played. Each is saved as soon as it is finished.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A flat dict for each suite, size of team and policy, with `suite`, `mode`, `agents`,
        `policy`, `episodes`, `seeds`, `inputs`, and `maps`: "published" or "other".
        The metrics are POGEMA's `CSR`, `ISR`, `SoC` and
        `makespan`, or `throughput`. The lifelong mazes, whose limit is 128 steps, also have
        `throughput_256`. Each metric M comes with `M_low` and `M_high`, as in `evaluate`.

    Raises:
        ValueError: A suite is missing or damaged, a map has no room for a team, a policy is bad,
            or a row's episodes cannot fit in memory.
    """
    # These would slow down `import jaxsim`.
    from jaxsim.pogema.playing import pogema_trials
    from jaxsim.pogema.references import beside_published
    from jaxsim.trials.lineup import Lineup
    from jaxsim.trials.runner import Runner
    from jaxsim.trials.tables import BENCHMARK, flat, tabulate

    runner, choices = Runner(progress), (suites, mode, agents, episodes, time_limit, seed)
    trials = pogema_trials(Path(folder), Lineup(policies, shield), *choices)
    rows = [
        flat(row) for row in tabulate(runner, trials, None if out is None else Path(out), BENCHMARK)
    ]
    return beside_published(rows) if published else rows
