"""Logs of orders: how their cost grows with their length, and the kiva warehouse's instances."""

import os
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks.compiled import compiled_trial
from benchmarks.race import Contender, Report, race
from benchmarks.worker import Trial

_DAY, _ORDERS_A_DAY = 86_400, 100_000
_SEEDS = 3
_SHELVES = np.zeros((13, 22), bool)
_SHELVES[2::4, 3:-3] = np.arange(16) % 6 < 4


def _write_log(count: int, folder: str) -> Path:
    """The first `count` orders of a day, between any two cells, and not sorted by time."""
    rng = np.random.default_rng(0)
    times = rng.integers(count * _DAY // _ORDERS_A_DAY, size=count)
    stops = rng.choice(np.argwhere(~_SHELVES), (count, 2)).reshape(-1, 4)
    path, header = Path(folder, "log.csv"), "time,pickup_row,pickup_col,dropoff_row,dropoff_col"
    np.savetxt(path, np.column_stack([times, stops]), "%d", ",", header=header, comments="")
    return path


def _task(log: Path) -> tuple[Any, Any]:
    options = {"num_agents": 32, "turning": False, "observation": "none"}
    return jaxsim.make("Delivery-v0", walls=_SHELVES, orders=log, **options)


def read(count: int) -> Trial:
    folder = tempfile.TemporaryDirectory()  # it lasts as long as the trial refers to it
    log = _write_log(count, folder.name)
    return Trial(lambda: (folder, jax.block_until_ready(_task(log))), count)


def played(count: int) -> Trial:
    """With `pibt`, until the last order is finished."""
    with tempfile.TemporaryDirectory() as folder:
        env, params = _task(_write_log(count, folder))
    batch, steps = jaxsim.Batch(env, 1, autoreset="off"), int(params.order_times.max()) + 200

    def play(key: Any, params: Any) -> Any:
        return jaxsim.rollout(key, batch, "pibt", params, steps)[0]

    trial = compiled_trial(play, (jax.random.key(0), params), count)

    def checked() -> None:
        if (finished := int(trial.run().totals.finished[0])) != count:
            raise RuntimeError(f"only {finished:,} of {count:,} orders were finished")

    return trial._replace(run=checked)


def _bytes_an_order(count: int) -> float:
    """The most that reading holds at once."""
    with tempfile.TemporaryDirectory() as folder:
        log = _write_log(count, folder)
        tracemalloc.start()
        jaxsim.load_orders(log)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return peak / count


def order_log() -> Report:
    """A day of orders beside its first tenth. The rates are in orders a second."""
    results, figures, counts = {}, {}, (_ORDERS_A_DAY // 10, _ORDERS_A_DAY)
    for job, rounds in ("read", 3), ("played", 1):
        contenders = {f"{n:,} {job}": Contender(f"order_logs:{job}", {"count": n}) for n in counts}
        results |= (raced := race(contenders, rounds))
        tenth, day = raced.values()
        figures[f"time an order {job}, day over tenth"] = tenth.over(day)
        figures |= {f"peak GiB, {name}": result.peak_gib for name, result in raced.items()}
    return results, figures | {f"bytes an order, {n:,} read": _bytes_an_order(n) for n in counts}


def kiva() -> Report:
    """Each map in JAXSIM_MAPD with each file of tasks. No planner beats an order's own length."""
    folder, figures = Path(os.environ["JAXSIM_MAPD"]), {}
    for floor in sorted(folder.glob("*.map")):
        for tasks in sorted(folder.glob("*.task")):
            env, params = jaxsim.load_env(floor, orders=tasks, observation="none")
            name, (pickups, dropoffs) = (
                f"{env.num_agents}, {tasks.stem}",
                params.orders.swapaxes(0, 1),
            )
            lengths = jaxsim.shortest_paths(jaxsim.load_map(floor), pickups, dropoffs).lengths
            figures[f"{name}, own length"] = float(np.mean(lengths))
            for row in jaxsim.evaluate((env, params), ["pibt", "lookahead"], episodes=_SEEDS):
                for metric in "unfinished", "makespan", "service_time":
                    value = np.nan if row[metric] is None else row[metric]
                    figures[f"{name}, {row['policy']}, {metric}"] = value
    return {}, figures
