"""The benchmark's rows and `observation="pogema"`, against replays in POGEMA itself."""

import dataclasses
import json
import os
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import yaml

import jaxsim
from benchmarks.environments import python_of
from jaxsim.pogema.instances import make_instance
from jaxsim.pogema.maps import load_maps
from jaxsim.pogema.suites import SUITES, as_scenario
from jaxsim.policies import Greedy, plan_player
from jaxsim.policies.episodes import Player
from tests.helpers import play
from tests.pogema.suites import random_rows, write_suite

pytestmark = pytest.mark.pogema
EPISODES = 4


def replay(episodes):
    command = python_of("pogema"), Path(__file__).with_name("replay.py")
    return json.loads(subprocess.check_output(command, input=json.dumps(episodes).encode()))


@dataclasses.dataclass(frozen=True)
class Clumsy:
    """It collides, and leaves its goal now and then, in the last step too."""

    init = Greedy().init

    def act(self, key, *args):
        carry, actions = Greedy().act(key, *args)
        chance = jax.random.randint(key, actions.shape, 0, 40)
        return carry, jnp.where(chance < 5, chance, actions)


@pytest.fixture
def folder():
    if "JAXSIM_POGEMA" not in os.environ:
        pytest.skip("JAXSIM_POGEMA names no folder")
    return Path(os.environ["JAXSIM_POGEMA"])


def metrics_in_pogema(folder, row, limit, actions):
    """The means over the row's episodes, whose `actions` are [episodes, T, N]."""
    suite = SUITES[row["suite"]]
    maps = yaml.safe_load((folder / suite.folder / "maps.yaml").read_text()).values()
    config = {
        "num_agents": row["agents"],
        "max_episode_steps": limit,
        "collision_system": "soft",
        "on_target": {"mapf": "nothing", "lifelong": "restart"}[row["mode"]],
    }
    cases = [{"map": text, "seed": seed} for seed in range(suite.seeds) for text in maps]
    records = replay(
        [
            {"config": config | case, "actions": joint[:, : row["agents"]].tolist()}
            for case, joint in zip(cases, actions, strict=False)
        ]
    )
    names = records[0]["metrics"].keys() - {"ep_length"}
    return {name: np.mean([record["metrics"][name] for record in records]) for name in names}


@pytest.mark.parametrize("mode", ["mapf", "lifelong"])
@pytest.mark.parametrize("suite", SUITES)
def test_rows_equal_pogemas_metrics(suite, mode, folder, monkeypatch):
    played, play_team = [], Player.play

    def recording_play(player, key, params, *args):
        """A rollout from the same key has the same episodes, and gives their actions."""
        length, scenarios = int(params.max_steps), params.scenarios
        steps = jaxsim.collect(key, player.batch, Clumsy(), params, length, scenarios=scenarios)
        played.append(np.swapaxes(steps.actions, 0, 1))
        return play_team(player, key, params, *args)

    monkeypatch.setattr(Player, "play", recording_play)
    least, *_, most = SUITES[suite].teams
    options = {"suites": suite, "mode": mode, "agents": [least, most], "episodes": EPISODES}
    rows = jaxsim.benchmark_pogema(folder, Clumsy(), **options)
    assert len(rows) == 2
    for row, actions in zip(rows, played, strict=True):
        if mode == "mapf":
            theirs = metrics_in_pogema(folder, row, 256 if suite == "movingai" else 128, actions)
        else:
            limits = {"throughput": 256}
            if suite == "mazes":
                limits = {"throughput": 128, "throughput_256": 256}
            theirs = {
                name: metrics_in_pogema(folder, row, limit, actions)["avg_throughput"]
                for name, limit in limits.items()
            }
        assert {name: row[name] for name in theirs} == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("suite", ["puzzles"])
def test_the_solvers_row_equals_pogemas_metrics(suite, folder, monkeypatch):
    played = []

    def recording_solve(*args, **limits):
        plan = jaxsim.solve(*args, **limits)
        played.append(np.pad(plan.actions, ((0, 128), (0, 0))))
        return plan

    monkeypatch.setattr(plan_player, "solve", recording_solve)
    options = {"suites": suite, "agents": 4, "episodes": 16, "time_limit": 0.2}
    (row,) = jaxsim.benchmark_pogema(folder, "solve", **options)
    theirs = metrics_in_pogema(folder, row, 128, played)
    assert {name: row[name] for name in theirs} == pytest.approx(theirs, rel=1e-12)


def without_erased_agents(seen, before, after, radius):
    """Under `soft`, POGEMA loses an agent that has moved into the cell of one of a higher index."""
    seen = seen.copy()
    for follower, cell in enumerate(after):
        if (before[follower + 1 :] == cell).all(axis=1).any():
            for viewer in np.flatnonzero((abs(cell - after) <= radius).all(axis=1)):
                seen[viewer, 1, *(cell - after[viewer] + radius)] = 0
    return seen


@pytest.mark.parametrize(
    ("rule", "system", "on_goal", "on_target", "radius"),
    [
        ("priority", "priority", "vanish", "finish", 5),
        ("strict", "block_both", "next", "restart", 1),
        ("follow", "soft", "stay", "nothing", 3),
    ],
)
def test_observations_equal_pogemas(rule, system, on_goal, on_target, radius, tmp_path):
    rows, agents, steps = random_rows(0, 7, 9, density=0.15), 18, 60
    grid = load_maps(write_suite(tmp_path, "random", {"map": rows}))["map"]
    scenario = as_scenario(
        make_instance("map", grid, 0, agents, steps if on_goal == "next" else None)
    )
    options = {"collisions": rule, "on_goal": on_goal, "view_radius": radius, "size": (12, 10)}
    env, params = jaxsim.make("Pathfinding-v0", scenarios=scenario, observation="pogema", **options)
    actions = np.random.default_rng(0).integers(0, 5, (steps, agents))
    history = jax.device_get(play(env, params, *actions))

    config = {"map": "\n".join(rows), "seed": 0, "num_agents": agents, "obs_radius": radius}
    config |= {"collision_system": system, "on_target": on_target, "max_episode_steps": steps}
    (record,) = replay([{"config": config, "actions": actions.tolist(), "observe": True}])
    space = env.observation_space
    assert record["space"] == [space.low.min(), space.high.max(), list(space.shape)]
    assert record["dtype"] == space.dtype == history[0][1].obs.dtype

    before = history[0][0].positions
    for (state, ts), theirs in zip(history, np.array(record["observations"]), strict=True):
        ours = ts.obs
        if system == "soft":
            ours, before = (
                without_erased_agents(ours, before, state.positions, radius),
                state.positions,
            )
        np.testing.assert_array_equal(ours[state.present], theirs[state.present])
