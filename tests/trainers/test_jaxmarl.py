import jax
import numpy as np
import pytest

import jaxsim
from jaxsim.adapters import to_jaxmarl

from ..adapters.worlds import RIGHT, START, WAIT, lanes, no_compilation, quitters

pytestmark = pytest.mark.trainers

BOTH_RIGHT = {"agent_0": RIGHT, "agent_1": RIGHT}


def test_log_wrapper_runs_it_as_ippo_does():
    from jaxmarl.wrappers.baselines import LogWrapper

    env = LogWrapper(to_jaxmarl(*lanes(max_steps=3)))
    keys = jax.random.split(jax.random.PRNGKey(0), 2)
    _, state = jax.jit(jax.vmap(env.reset))(keys)
    actions = dict.fromkeys(env.agents, np.array([[RIGHT], [WAIT]]))
    step, seen = jax.jit(jax.vmap(env.step)), []
    for _ in range(3):
        obs, state, _, dones, info = step(keys, state, actions)
        seen.append([bool(dones[name][0]) for name in (*env.agents, "__all__")])
    assert seen == [[True, False, False]] * 2 + [[True, True, True]]
    assert {leaf.shape for leaf in jax.tree.leaves(info)} == {(2, 2)}
    assert info["returned_episode_returns"].tolist() == [[9, 7], [-3, -3]]
    assert info["terminated"].tolist() == [[True, True], [False, False]]
    assert info["truncated"].tolist() == [[False, False], [True, True]]
    assert obs["agent_1"].tolist() == [START[1]] * 2


def test_step_env_shows_the_last_observation_and_reset_state_replaces_the_draw():
    env, key = to_jaxmarl(*lanes(max_steps=2)), jax.random.key(0)
    _, midway, *_ = env.step(key, env.reset(key)[1], BOTH_RIGHT)
    assert env.step_env(key, midway, BOTH_RIGHT)[0]["agent_1"].tolist() == [1, 2, 0, 1]
    assert env.step(key, midway, BOTH_RIGHT)[0]["agent_1"].tolist() == START[1]
    obs, state, *_ = env.step(key, midway, BOTH_RIGHT, reset_state=midway)
    assert (obs["agent_1"].tolist(), state.time) == ([1, 1, 0, 2], 1)
    assert env.get_avail_actions(state)["agent_1"].tolist() == [True, True, False, True, True]


@pytest.mark.parametrize("flatten", [True, False])
def test_spaces_hold_a_dict_observation(flatten):
    env = to_jaxmarl(*quitters(), flatten=flatten)
    obs, space = env.reset(jax.random.key(0))[0]["agent_1"], env.observation_space("agent_1")
    assert space.contains(obs)
    if flatten:
        assert (obs.tolist(), obs.shape, obs.dtype) == ([1, 1, 0], space.shape, space.dtype)


def test_many_agents_keep_their_order():
    options = {"size": 4, "num_agents": 12, "layout": "empty", "observation": "vector"}
    env = to_jaxmarl(*jaxsim.make("Pathfinding-v0", **options))
    obs, state = env.reset(jax.random.key(0))
    assert list(obs) == env.agents
    np.testing.assert_array_equal(np.stack(list(obs.values()))[:, :2], state.state.positions)


def test_bad_actions_are_named():
    env, key = to_jaxmarl(*lanes()), jax.random.key(0)
    _, state = env.reset(key)
    with pytest.raises(ValueError, match="agent_1: actions must be from 0 to 4"):
        env.step(key, state, {"agent_0": 0, "agent_1": 99})
    with pytest.raises(ValueError, match="no action for agent_0"):
        env.step(key, state, {"agent_1": 0})


def test_a_second_env_does_not_compile():
    first, second, key = to_jaxmarl(*lanes()), to_jaxmarl(*lanes(goal_reward=3)), jax.random.key(0)
    first.step(key, first.reset(key)[1], BOTH_RIGHT)
    with no_compilation():
        rewards = second.step(key, second.reset(key)[1], BOTH_RIGHT)[2]
    assert rewards["agent_0"] == 2
