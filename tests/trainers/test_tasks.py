import jax
import numpy as np
import pytest

from jaxsim import adapters
from tests.helpers import key
from tests.tasks.test_interfaces import WORLDS, by_name, one_step_task

pytestmark = [pytest.mark.trainers, pytest.mark.parametrize("id", WORLDS)]


def test_jaxmarl(id):
    made, actions, rewards = one_step_task(id)
    env = adapters.to_jaxmarl(*made)
    _, state = env.reset(key())
    masks = list(env.get_avail_actions(state).values())
    np.testing.assert_array_equal(masks, made[0].reset(key(), made[1])[1].action_mask)
    _, _, reward, dones, _ = jax.jit(env.step)(key(), state, by_name(actions))
    assert (reward, dones["__all__"]) == (by_name(rewards), True)


def test_sb3(id):
    made, actions, rewards = one_step_task(id)
    envs = adapters.to_sb3(*made, 2)
    envs.reset()
    _, reward, done, _ = envs.step(np.array([actions, [0, 0]]))
    assert (reward.tolist(), done.tolist()) == ([sum(rewards), 0], [True, False])
