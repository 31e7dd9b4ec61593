"""POGEMA's own A* agent, here and in POGEMA."""

import importlib
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import jaxsim
from benchmarks.environments import pogema_beside_jaxsim, python_of
from jaxsim.adapters import from_pogema
from tests.pogema.agents import described
from tests.pogema.suites import random_rows, write_suite

pytestmark = pytest.mark.pogema
MAPS = {"dense": random_rows(0, 7, 9, 0.15), "open": random_rows(1, 12, 10, 0.05)}
AGENTS = 8


@pytest.fixture
def a_star(monkeypatch):
    monkeypatch.syspath_prepend(pogema_beside_jaxsim())
    return importlib.import_module("pogema").BatchAStarAgent


@pytest.mark.parametrize("mode", ["mapf", "lifelong"])
@pytest.mark.parametrize("kind", ["MAPF", "POMAPF", "default"])
def test_observations_and_metrics_equal_pogemas(kind, mode, a_star, tmp_path):
    episodes = []

    class Watched:
        """A* reads dicts, so the default observation is played at random."""

        def __init__(self):
            self.agent, self.seen, self.actions = a_star(), [], []
            self.rng = np.random.default_rng(len(episodes))
            episodes.append(self)

        def act(self, observations):
            for name in ("after_reset", "max_episode_steps", "global_lifelong_targets_xy"):
                for own in observations if kind != "default" else ():
                    own.pop(name, None)  # the benchmark adds these, and POGEMA itself does not
            self.seen.append(list(map(described, observations)))
            chance = self.rng.integers(5, size=AGENTS).tolist()
            self.actions.append(chance if kind == "default" else self.agent.act(observations))
            return self.actions[-1]

    write_suite(tmp_path, "random", MAPS)
    options = {"mode": mode, "agents": [AGENTS]}
    (row,) = jaxsim.benchmark_pogema(tmp_path, from_pogema(Watched, kind), **options)

    config = {"num_agents": AGENTS, "seed": 0, "observation_type": kind, "collision_system": "soft"}
    config["on_target"], config["max_episode_steps"] = {
        "mapf": ("nothing", 128),
        "lifelong": ("restart", 256),
    }[mode]
    cases = [
        {"config": config | {"map": "\n".join(rows)}}
        | ({"actions": own.actions} if kind == "default" else {})
        for rows, own in zip(MAPS.values(), episodes, strict=True)
    ]
    command = python_of("pogema"), Path(__file__).with_name("agents.py")
    theirs = json.loads(subprocess.check_output(command, input=json.dumps(cases).encode()))
    for own, other in zip(episodes, theirs, strict=True):
        assert json.loads(json.dumps(own.seen)) == other["observations"]
    for name in theirs[0]["metrics"].keys() - {"ep_length"}:
        mean = np.mean([each["metrics"][name] for each in theirs])
        assert row[name.removeprefix("avg_")] == pytest.approx(mean, rel=1e-12)
