"""The speed of `jaxsim train`, and the simulator's share of its time. Run nothing else meanwhile.

A config is trained to its end, with no checkpoints. Before every tenth update, a rollout's actions
are recorded and played again by the simulator alone, on the same devices. That replay includes the
resets, and stores every observation, reward, flag and metric, as training does.

With no config, it trains every built-in task with the default settings, beside a random policy.
"""

import argparse
import functools
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import PartitionSpec

import jaxsim
from jaxsim.cli.runtime import configure_jax
from jaxsim.formats.config import load_config
from jaxsim.policies import ByTeam
from jaxsim.train import train
from jaxsim.train.algorithm import _for_this_device
from jaxsim.train.algorithm_helpers import DEVICE_AXIS
from jaxsim.train.ppo import PPO
from jaxsim.train.random_keys import training_key
from jaxsim.train.runner.table import TrainTable, table_from
from jaxsim.train.runner.training import make_algorithm
from jaxsim.trials.env_from_config import make_env

_WHOLE, _BY_WORLD, _BY_STEP = (
    PartitionSpec(),
    PartitionSpec(DEVICE_AXIS),
    PartitionSpec(None, DEVICE_AXIS),
)

_SMALL = {"size": 6, "num_agents": 2, "view_radius": 2, "max_steps": 32}
SMALL_TASKS = {
    "Battle-v0": _SMALL | {"layout": "empty"},
    "Delivery-v0": _SMALL,
    "Fleet-v0": _SMALL,
    "Foraging-6x6-2p-2f-v3": {},
    "Landmarks-v0": _SMALL | {"num_landmarks": 2},
    "Pathfinding-v0": _SMALL,
    "RobotWarehouse-v0": {"num_agents": 2, "column_height": 1, "max_steps": 64},
    "Tag-v0": _SMALL | {"max_steps": 16},
}


@functools.partial(jax.jit, static_argnums=0)
def record(ppo: PPO, key: Any, weights: Any, worlds: Any, params: Any) -> Any:
    def local(key: Any, weights: Any, worlds: Any, params: Any) -> Any:
        worlds, samples, _ = ppo.play(_for_this_device(key), weights, worlds, params)
        return worlds.state, samples.action

    inputs = _WHOLE, _WHOLE, _BY_WORLD, _WHOLE
    return ppo._on_devices(local, inputs, (_BY_WORLD, _BY_STEP))(key, weights, worlds, params)


@functools.partial(jax.jit, static_argnums=0)
def replay(ppo: PPO, key: Any, state: Any, actions: Any, params: Any) -> Any:
    def local(key: Any, state: Any, actions: Any, params: Any) -> Any:
        def step(state: Any, inputs: Any) -> Any:
            state, ts = ppo.batch.step(jax.random.split(inputs[0])[1], state, inputs[1], params)
            flags = ts.terminated, ts.truncated, ts.done, ts.active, ts.action_mask
            return state, (ts.obs, ts.reward, flags, ts.metrics)

        keys = jax.random.split(_for_this_device(key), len(actions))
        return jax.lax.scan(step, state, (keys, actions))

    inputs = _WHOLE, _BY_WORLD, _BY_STEP, _WHOLE
    return ppo._on_devices(local, inputs, (_BY_WORLD, _BY_STEP))(key, state, actions, params)


def timed(function: Any, *args: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return jax.block_until_ready(function(*args)), time.perf_counter() - started


def measure(env: Any, params: Any, table: TrainTable) -> dict[str, float]:
    """The first update, which compiles, is left out of the rates."""
    ppo, schedule, settings = make_algorithm(env, table), table.schedule, table.settings
    learner, worlds = ppo.start(training_key(schedule.seed, 0), params)
    agent_steps, updating, simulating = [], [], {}
    for index in range(schedule.updates):
        key = training_key(schedule.seed, index + 1)
        if index == 0 or index % 10 == 1:
            end, actions = jax.block_until_ready(record(ppo, key, learner.weights, worlds, params))
            (again, _), simulating[index] = timed(replay, ppo, key, worlds.state, actions, params)
            np.testing.assert_array_equal(again.positions, end.positions)
        remaining = 1 - index / schedule.updates
        updated, seconds = timed(ppo.update, key, learner, worlds, params, remaining)
        learner, worlds, statistics = updated
        agent_steps.append(int(statistics["agent_steps"]))
        updating.append(seconds)
    del simulating[0]
    slots = settings.worlds * settings.rollout_steps * env.num_agents * (schedule.updates - 1)
    return {
        "devices": len(ppo.devices),
        "seconds of the first update": updating[0],
        "agent-steps/s": sum(agent_steps[1:]) / sum(updating[1:]),
        "agent-steps/s, with inactive agents": slots / sum(updating[1:]),
        "simulator's share, %": 100 * sum(simulating.values()) / sum(updating[1::10]),
    }


def returns_of(task: Any, policy: Any) -> str:
    """On unseen episodes. In a task with teams, each plays against random opponents."""
    teams = task[0].team_names
    sides = {
        f"{own}_return": ByTeam([policy if team == own else "random" for team in teams])
        for own in teams
    }
    figures = []
    for name, side in (sides or {"team_return": policy}).items():
        (row,) = jaxsim.evaluate(task, side, episodes=256)
        figures.append(f"{row[name]:.2f} ± {row[f'{name}_high'] - row[name]:.2f}")
    return ", ".join(figures)


def try_defaults(ids: list[str], updates: int) -> None:
    print("| task | random | ppo | qmix |")
    for id in ids:
        task = jaxsim.make(id, **SMALL_TASKS[id])
        cells = [id, returns_of(task, "random")]
        for algorithm in "ppo", "qmix":
            with tempfile.TemporaryDirectory() as out:
                policy = train(*task, out, algorithm=algorithm, updates=updates, eval_every=0)
            cells.append(returns_of(task, policy))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    parser.add_argument("config", type=Path, nargs="?")
    parser.add_argument("--tasks", nargs="+", choices=SMALL_TASKS, default=list(SMALL_TASKS))
    parser.add_argument("--updates", type=int, default=200, help="of each of those trainings")
    args = parser.parse_args()
    configure_jax()
    if args.config is None:
        try_defaults(args.tasks, args.updates)
    else:
        config = load_config(args.config)
        table = table_from(config.tables.get("train", {}))
        for label, figure in measure(*make_env(config)[1:], table).items():
            print(f"{label:40}{figure:12,.1f}")
