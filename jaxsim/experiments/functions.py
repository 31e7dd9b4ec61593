"""What the commands do, as functions. They import late, to keep `import jaxsim` quick."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxsim.env import Env
from jaxsim.files.reading import FilePath
from jaxsim.inputs.values import as_count

Task = tuple[Env[Any, Any], Any]


def load_env(config: FilePath, **options: Any) -> tuple[Env[Any, Any], Any]:
    """Create the env and params of a config's `[env]` table, as the commands do.

    Args:
        config: A TOML config, whose paths are relative to its folder. Or the `.json` file of a
            problem of the League, which states no time limit, so give `max_steps`. Or a `.map`
            file, such as a kiva map whose `.task` file is given as `orders`.
        **options: Keys of `[env]`, which override the file's unless they are None.

    Returns:
        The pair `(env, params)`, as from `make`.

    Raises:
        ValueError: The file cannot be read, or an option is bad. The message gives its line.
    """
    from jaxsim.formats.config import Config, load_config
    from jaxsim.league.playing import env_options
    from jaxsim.league.problem import read_problem
    from jaxsim.trials.env_from_config import make_env

    if str(config).lower().endswith(".json"):
        if options.get("max_steps") is None:
            raise ValueError("a League problem does not state its length, so give max_steps")
        posed = env_options(read_problem(config), as_count("max_steps", options["max_steps"], 1))
        return make_env(Config(), **posed | {k: v for k, v in options.items() if v is not None})[1:]
    if str(config).lower().endswith(".map"):
        return make_env(Config(), **options | {"map": config})[1:]
    _, env, params = make_env(load_config(config), **options)
    return env, params


def evaluate(
    suite: FilePath | Task | Mapping[str, Task],
    policies: Any = None,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    shield: bool | None = None,
    out: FilePath | None = None,
    plot: FilePath | None = None,
    progress: bool = True,
    **options: Any,
) -> list[dict[str, Any]]:
    """Play policies on the same seeded episodes, as `jaxsim eval` does.

    Args:
        suite: A TOML config, a pair `(env, params)`, or a dict of such pairs by the case's name.
        policies: A dict of policies by name, a list of them, or one. By default, the config's. Each
            is a `Policy`, a function `f(key, obs)`, a built-in name or "solve", a checkpoint's path
            or "module:name". A list in its place, or a folder of `seed-S` runs, is a group.
        episodes: The number of episodes of each case. By default the config's, or 200.
        seed: The seed of the episodes. By default the config's, or 0.
        shield: Whether to wrap every policy but "solve" in `jaxsim.policies.Shielded`.
        out: A CSV file to write the rows to. Each is saved as soon as it is finished. Only the
            table of an earlier evaluation is replaced.
        plot: A PNG file for a plot of each metric against the number of agents.
        progress: Whether to show a progress bar in a terminal or a notebook.
        **options: Keys of `[env]`, which override those of every case of a config.

    Returns:
        A flat dict for each case and policy, as `pandas.DataFrame` takes them. It has `case`,
        `env`, `agents`, `policy`, `episodes` and `seeds`. For each metric M, it has the mean M and
        the ends `M_low` and `M_high` of a 95% confidence interval. The interval is over the
        episodes, or for a group over its members' means. With "solve" or a `planner` among the
        policies, there are also the metric `plan_seconds`, and the `reason` for missing plans.
        A mean of nothing is None. `inputs` is a checksum of the task, the policy and the seed.

    Raises:
        ValueError: The suite or a policy is bad, a policy needs another observation than a case
            gives, or one episode cannot fit in memory.
    """
    from jaxsim.experiments.evaluation import run_evaluation
    from jaxsim.trials.runner import Runner
    from jaxsim.trials.tables import as_table

    settings = {"episodes": episodes, "seed": seed, "shield": shield}
    table, picture = (None if path is None else Path(path) for path in (out, plot))
    given = suite, policies, table, picture, settings, options
    runner = Runner(progress, functools.partial(warnings.warn, stacklevel=5))
    return as_table(run_evaluation(lambda _: runner, *given))


def cross_play(
    suite: FilePath | Task | Mapping[str, Task],
    lineups: Sequence[Any],
    *,
    episodes: int | None = None,
    seed: int | None = None,
    out: FilePath | None = None,
    plot: FilePath | None = None,
    progress: bool = True,
    **options: Any,
) -> list[dict[str, Any]]:
    """Let each policy of every team meet each of the others', as `jaxsim eval --cross` does.

    Args:
        suite: As for `evaluate`, of a task with teams.
        lineups: For each of the task's `team_names`, in their order, its policies as `evaluate`
            takes them. Two groups of seeds meet member by member.
        episodes: The number of episodes of each pairing. By default the config's, or 200.
        seed: The seed of the episodes, which are the same for all pairings.
        out: A CSV file to write the rows to. Each is saved as soon as it is finished.
        plot: A PNG file for a plot of each metric against the number of agents.
        progress: Whether to show a progress bar in a terminal or a notebook.
        **options: Keys of `[env]`, which override those of every case of a config.

    Returns:
        A row like those of `evaluate` for each case and pairing. For each team T, it has the name
        of its policy as `T_policy`, and the mean return of its agents as the metric `T_return`.

    Raises:
        ValueError: As for `evaluate`, or there are not as many lineups as teams.
    """
    from jaxsim.experiments.evaluation import run_evaluation
    from jaxsim.trials.runner import Runner
    from jaxsim.trials.tables import as_table

    if not isinstance(lineups, list | tuple) or not lineups:
        raise ValueError(f"lineups is a list of each team's policies, got {lineups!r:.60}")
    table, picture = (None if path is None else Path(path) for path in (out, plot))
    given = suite, None, table, picture
    runner = Runner(progress, functools.partial(warnings.warn, stacklevel=5))
    settings = {"episodes": episodes, "seed": seed}
    return as_table(run_evaluation(lambda _: runner, *given, settings, options, lineups))


def sweep(
    config: FilePath,
    policies: Any = None,
    *,
    shield: bool | None = None,
    out: FilePath | None = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Solve or play many MovingAI instances, as `jaxsim sweep` does.

    Args:
        config: A TOML config with a `[sweep]` table.
        policies: Policies in place of the config's, as `evaluate` takes them. Each member of a
            group has its own rows.
        shield: Whether to wrap every policy but "solve" in `jaxsim.policies.Shielded`.
        out: A CSV file that each row is added to, with a plot beside it. A row that it already
            has is run again only if it failed, or if its map, scenario, task or policy has changed.
        progress: Whether to show a progress bar in a terminal or a notebook.

    Returns:
        A flat dict for each instance, with the CSV's columns, as `pandas.DataFrame` takes them. A
        number that an instance lacks is None. One that failed has the `status` "error", and the
        cause in `reason`.

    Raises:
        ValueError: The config or a policy is bad, or `out` is not a sweep's file.
    """
    from jaxsim.experiments.sweep.rows import with_numbers
    from jaxsim.experiments.sweep.running import run_sweep
    from jaxsim.trials.runner import Runner

    swept = run_sweep(Runner(progress), config, policies, shield, Path(out) if out else None)
    return [with_numbers(row) for row in swept.rows]
