"""A training, as a config's `[train]` table describes it. This needs the `train` extra."""

from pathlib import Path
from typing import Any, NamedTuple

from jaxsim.env import Env
from jaxsim.files.reading import FileError
from jaxsim.formats.config import load_config
from jaxsim.inputs.values import OptionError
from jaxsim.train.curve import episode_means, mean_of
from jaxsim.train.runner.log import MetricsRow
from jaxsim.train.runner.table import TrainTable, table_from
from jaxsim.train.runner.training import make_algorithm, run_folders
from jaxsim.trials.env_from_config import make_env


class TrainJob(NamedTuple):
    id: str
    env: Env[Any, Any]
    params: Any
    table: TrainTable
    devices: tuple[Any, ...]

    @classmethod
    def create(cls, config: Path, **flags: Any) -> "TrainJob":
        """`flags` override the keys of `[train]`, unless they are None. `seed` replaces `seeds`."""
        file = load_config(config)
        given = {name: value for name, value in flags.items() if value is not None}
        keys = file.tables.get("train", {}) | given
        if "seed" in given:
            keys.pop("seeds", None)
        try:
            table = table_from(keys, config.parent)
        except ValueError as error:
            raise file.error("train", getattr(error, "option", ""), str(error)) from None
        id, env, params = make_env(file)
        try:
            return cls(id, env, params, table, make_algorithm(env, table).devices)
        except OptionError as error:
            raise file.error("env", error.option, str(error)) from None
        except ValueError as error:
            raise FileError(config, None, str(error)) from None

    def report(self, out: Path, rows: dict[int, list[MetricsRow]]) -> dict[str, Any]:
        """For several seeds: their totals and their mean metrics, and the report of each."""
        folders = run_folders(self.table, out)
        runs: list[dict[str, Any]] = [
            {"out": str(folders[seed]), "seed": seed} | _summary(rows[seed]) for seed in rows
        ]
        shared = {
            "env": self.id,
            "updates": self.table.schedule.updates,
            "platform": self.devices[0].platform,
            "devices": len(self.devices),
        }
        if not self.table.schedule.seeds:
            return shared | runs[0]
        agent_steps, seconds = (sum(run[key] for run in runs) for key in ("agent_steps", "seconds"))
        kinds = [key for key in ("metrics", "eval") if all(key in run for run in runs)]
        means = {key: _means([run[key] for run in runs]) for key in kinds}
        whole = {"out": str(out), "seeds": list(rows)} | _speed(agent_steps, seconds)
        return shared | whole | means | {"runs": runs}


def _summary(rows: list[MetricsRow]) -> dict[str, Any]:
    """The metrics cover the last twentieth of the updates in which episodes ended."""
    ended, last = [row for row in rows if row["episodes"]], rows[-1]
    metrics = {"metrics": episode_means(ended[-max(len(ended) // 20, 1) :])}
    evaluation = {"eval": last["eval"]} if "eval" in last else {}
    return _speed(last["agent_steps"], last["seconds"]) | metrics | evaluation


def _speed(agent_steps: int, seconds: float) -> dict[str, Any]:
    rate = agent_steps / seconds
    return {"agent_steps": agent_steps, "seconds": seconds, "agent_steps_per_second": rate}


def _means(runs: list[dict[str, float | None]]) -> dict[str, float | None]:
    names = [name for name in runs[0] if all(name in run for run in runs)]
    return {name: mean_of([run[name] for run in runs]) for name in names}
