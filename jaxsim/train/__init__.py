"""Training and trained policies. The libraries of the `train` extra load on first use."""

from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jaxsim.env import Env
from jaxsim.files.reading import FilePath
from jaxsim.inputs.values import OptionError
from jaxsim.params import Params
from jaxsim.policy import Policy

__all__ = ["load_policy", "plot_curves", "train"]


def train(
    env: Env[Any, Any],
    params: Params,
    out: FilePath,
    *,
    on_update: Callable[[dict[str, Any]], object] | None = None,
    **settings: Any,
) -> Any:
    """Train a policy with PPO, with QMIX or by imitation.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        out: The run's folder. A new or empty one starts a run, and that of a stopped run resumes
            it. A finished run is extended if `updates` is more than it has had.
        on_update: This is called after each update with its row of `metrics.jsonl`, to which the
            run's `seed` is added.
        **settings: The keys of a config's `[train]` table. `algorithm` may also be a subclass of
            `Algorithm`, `network` a flax module, and `expert` a policy.

    Returns:
        The trained policy, as `load_policy(out)` gives it. With `seeds`, a list of one for each.

    Raises:
        ValueError: A setting is unknown or invalid, or `out` holds other files or another run.
    """
    require_extra(training=True)
    from jaxsim.train.runner.table import table_from
    from jaxsim.train.runner.training import run_folders, run_training

    table = table_from(settings)
    run_training(env, params, table, Path(out), on_update=on_update or (lambda row: None))
    folders = run_folders(table, Path(out)).values()
    policies = [load_policy(folder, network=table.settings.network) for folder in folders]
    return policies if table.schedule.seeds else policies[0]


def load_policy(
    path: FilePath, *, network: Any = None, deterministic: bool | None = None
) -> Policy:
    """Load a trained policy.

    Args:
        path: A checkpoint's folder, or a run's folder, which stands for its newest checkpoint.
        network: Your own network, as `train` was given it, since a checkpoint imports no code. A
            checkpoint of a built-in network ignores it.
        deterministic: Whether agents take their likeliest actions, in place of drawing them. By
            default, as the algorithm meant it: PPO and imitation draw, and QMIX does not.

    Returns:
        A policy that plays on any map and with any number of agents, if its observations mean the
        same there. With `agent_index` or `share = "none"`, the number of agents must be the same
        too. Its attribute `weights` has the actor's, and its method `score` rates the actions.

    Raises:
        ValueError: There is no checkpoint, it is damaged or in a newer format, or it needs
            another `network`.
    """
    require_extra()
    from jaxsim.train.runner.table import network_from
    from jaxsim.train.trained_policy import read_policy

    if not isinstance(deterministic, bool | None):
        raise OptionError(f"deterministic must be true or false, got {deterministic!r:.60}")
    own_network = None if network is None else lambda: network_from(network)
    return read_policy(Path(path), own_network, deterministic)


def plot_curves(runs: Mapping[str, FilePath], out: FilePath, metrics: Sequence[str] = ()) -> None:
    """Draw learning curves, each the mean over a run's seeds with its 95% interval.

    Args:
        runs: By label, the folder of a run or of several seeds' runs. They need not be finished.
        out: The picture's file, whose suffix is a format of Matplotlib's, such as `.png`.
        metrics: The panels, such as `["team_return", "eval/team_return", "entropy"]`. By
            default, all.

    Raises:
        ValueError: A folder has no readable `metrics.jsonl`, its seeds are copies of one run or
            were not trained alike, or no run has one of the `metrics`.
    """
    from jaxsim.train.curve import draw_groups, read_group

    if not isinstance(runs, Mapping):
        example = '{"ppo": "runs/ppo"}'
        raise ValueError(f"runs is a dict of folders such as {example}, got {runs!r:.60}")
    groups = {label: read_group(Path(folder)) for label, folder in runs.items()}
    draw_groups(groups, Path(out), [metrics] if isinstance(metrics, str) else metrics)


class MissingExtra(ModuleNotFoundError, ValueError):
    """Also a `ValueError`, which the commands print without a traceback."""


def require_extra(training: bool = False) -> None:
    for module in ("optax", "orbax", "tensorboardX") if training else ("optax", "orbax"):
        if find_spec(module) is None:
            raise MissingExtra(
                f"training and checkpoints need {module}, which is not installed. "
                'Run pip install ".[train]"'
            )
