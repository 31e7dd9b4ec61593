"""What needs no POGEMA. `tests/pogema` compares the observations with its own."""

import gc
import weakref

import numpy as np
import pytest

import jaxsim
from jaxsim.adapters import from_pogema
from jaxsim.pogema import agents
from tests.helpers import RIGHT, key, pathfinding


def test_each_episode_has_an_agent_of_its_own_for_as_long_as_it_lasts(monkeypatch):
    made, seen = [], []

    class Agent:
        def reset_states(self):
            made.append(weakref.ref(self))
            seen.append([])
            self.seen = seen[-1]

        def act(self, observations):
            (own,) = observations
            self.seen.append((own["xy"], own["global_xy"], own["global_obstacles"].shape))
            return [RIGHT]

    monkeypatch.setattr(agents, "_MOST_IDLE_CALLS", 1)
    env, params = pathfinding([(0, 1)], [(0, 3)], walls=["...."], num_agents=2)
    policy = from_pogema(Agent, obs_radius=1)
    jaxsim.rollout(key(), jaxsim.Batch(env, 2), policy, params, 8)
    assert seen == [[((0, 0), (1, 2), (3, 6)), ((0, 1), (1, 3), (3, 6))]] * 8
    gc.collect()
    assert [agent() is None for agent in made[:6]] == [True] * 6


def test_the_default_observation_is_that_of_the_task():
    seen = []

    class Agent:
        def act(self, observations):
            seen.append(np.stack(observations))
            return np.arange(len(observations)) % 5

    options = {"size": 6, "num_agents": 7, "collisions": "strict", "observation": "pogema"}
    env, params = jaxsim.make("Pathfinding-v0", **options)
    steps = jaxsim.collect(key(), jaxsim.Batch(env, 1), from_pogema(Agent, "default"), params, 3)
    np.testing.assert_array_equal(seen, steps.obs[:, 0], strict=True)


def test_what_it_cannot_serve_is_refused():
    with pytest.raises(ValueError, match="give it the class"):
        from_pogema(object())
    with pytest.raises(ValueError, match="unknown observation_type"):
        from_pogema(object, "mapf")
    with pytest.raises(ValueError, match="Pathfinding's five moves"):
        jaxsim.evaluate(jaxsim.make("Fleet-v0", size=4, num_agents=1), from_pogema(object))


def test_the_first_observation_has_the_benchmarks_keys():
    seen = []

    class Agent:
        def act(self, observations):
            seen.extend(observations)
            return [RIGHT]

    lists = [[(0, 3), (0, 0)]]
    env, params = pathfinding([(0, 1)], lists, walls=["...."], on_goal="next", max_steps=20)
    jaxsim.rollout(key(), jaxsim.Batch(env, 1), from_pogema(Agent, obs_radius=1), params, 2)
    first, second = seen
    assert (first["after_reset"], first["max_episode_steps"]) == (True, 20)
    assert first["global_lifelong_targets_xy"] == [*[(1, 4), (1, 1)] * 20, (1, 4)]
    assert first.keys() - second.keys() == {
        "after_reset",
        "max_episode_steps",
        "global_lifelong_targets_xy",
    }
