"""Foraging and Tag through the adapters, none of which knows them."""

import numpy as np
import pytest

import jaxsim
from jaxsim import adapters
from tests.helpers import key

LOAD = 5
# In these worlds, the given actions end the episode at once, with the given rewards.
WORLDS = {
    "Foraging-v0": ({"levels": [1, 1], "food_levels": [2]}, [LOAD, LOAD], [0.5, 0.5]),
    "Tag-v0": ({"teams": [1, 0]}, [4, 0], [1, -1]),
}


def one_step_task(id):
    extras, actions, rewards = WORLDS[id]
    world = jaxsim.Scenario.create(
        size=(1, 3), starts=[(0, 0), (0, 2)], landmarks=[(0, 1)] * (id != "Tag-v0"), extras=extras
    )
    return jaxsim.make(id, scenarios=world, view_radius=1), actions, rewards


def by_name(values):
    return {f"agent_{slot}": value for slot, value in enumerate(values)}


@pytest.mark.parametrize("id", WORLDS)
def test_gymnasium_vector(id):
    made, actions, rewards = one_step_task(id)
    envs = adapters.to_gymnasium_vector(*made, 2)
    envs.reset(seed=0)
    obs, reward, terminated, _, _ = envs.step([actions, [0, 0]])
    assert (reward.tolist(), terminated.tolist()) == ([sum(rewards), 0], [True, False])
    assert obs in envs.observation_space


def test_a_row_for_each_agent_is_refused_only_in_tag():
    envs = adapters.to_gymnasium_vector(*jaxsim.make("Foraging-v0"), 3, control="each")
    assert envs.num_envs == 6
    with pytest.raises(ValueError, match="a runner ends"):
        adapters.to_gymnasium_vector(*jaxsim.make("Tag-v0"), control="each")


@pytest.mark.parametrize("id", WORLDS)
def test_pettingzoo(id):
    made, actions, rewards = one_step_task(id)
    pytest.importorskip("pettingzoo.test").parallel_api_test(env := adapters.to_pettingzoo(*made))
    env.reset()
    assert (env.step(by_name(actions))[1], env.agents) == (by_name(rewards), [])


@pytest.mark.parametrize("id", WORLDS)
def test_gymnax(id):
    pytest.importorskip("gymnax")
    made, actions, rewards = one_step_task(id)
    env = adapters.to_gymnax(*made)
    first, state = env.reset(key(), env.default_params)
    obs, _, reward, terminated, *_ = env.step(key(), state, np.array(actions), env.default_params)
    assert (reward, terminated, obs.tolist()) == (sum(rewards), True, first.tolist())
