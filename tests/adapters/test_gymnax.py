import copy

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.adapters import to_gymnax

from .worlds import LANES, RIGHT, START, WAIT, RightThenWait, lanes, no_compilation, quitters

gymnax = pytest.importorskip("gymnax")
wrappers = pytest.importorskip("gymnax.wrappers.purerl")


def play(env, key, actions, params):
    """What each step gives, less the state."""

    def one_step(state, inputs):
        obs, state, *rest = env.step(inputs[0], state, inputs[1], params)
        return state, (obs, *rest)

    _, state = env.reset(key, params)
    return jax.lax.scan(one_step, state, (jax.random.split(key, len(actions)), actions))[1]


def play_many(env, actions, params):
    keys = jax.random.split(jax.random.key(0), len(actions))
    many = jax.jit(jax.vmap(play, (None, 0, 0, None)), static_argnums=0)
    return jax.device_get(many(env, keys, np.array(actions), params))


def test_gymnaxs_wrappers_run_it_under_jit_vmap_and_scan():
    adapter = to_gymnax(*lanes())
    assert isinstance(adapter, gymnax.environments.environment.Environment)
    env = wrappers.LogWrapper(wrappers.FlattenObservationWrapper(adapter))
    params = env.default_params.replace(max_steps_in_episode=4)
    actions = [[[RIGHT, RIGHT]] * 8, [[WAIT, WAIT]] * 8]
    obs, _, terminated, truncated, info = play_many(env, actions, params)
    assert np.argwhere(terminated).tolist() == [[0, 2], [0, 5]]
    assert np.argwhere(truncated).tolist() == [[1, 3], [1, 7]]
    assert info["returned_episode_returns"][:, -1].tolist() == [16, -8]
    assert info["returned_episode_lengths"][:, -1].tolist() == [3, 4]
    assert info["metrics"]["success"][0, 2]
    assert obs.shape[2:] == env.observation_space(params).shape
    assert obs[0, 2].tolist() == [*START[0], *START[1]]
    assert not info["final_observation"][0, 2].any()


def test_legacy_steps_of_one_agent_renew_the_policy_and_survive_a_deep_copy():
    env = to_gymnax(*lanes(), control="one", policy=RightThenWait(), legacy_step=True)
    env = copy.deepcopy(env)
    assert isinstance(env.action_space(), gymnax.environments.spaces.Discrete)
    key = jax.random.PRNGKey(0)
    _, state = env.reset(key)
    seen = []
    for action in (WAIT, WAIT, RIGHT, WAIT):
        _, state, reward, done, info = env.step(key, state, action)
        seen.append((reward, done, info["terminated"], state.state.positions[1, 1]))
    assert seen == [(-1, False, False, 1)] * 2 + [(9, True, True, 0), (-1, False, False, 1)]


def test_under_vmap_only_the_worlds_that_end_are_drawn():
    draws = []

    class Counted(jaxsim.Env):
        def draw(self, key, params):
            jax.debug.callback(draws.append, jax.random.key_data(key))
            return LANES

    jaxsim.register("AdapterCounted-v0", Counted)
    env = to_gymnax(*jaxsim.make("AdapterCounted-v0", size=(2, 4), num_agents=2, max_steps=4))
    *_, truncated, _ = play_many(env, np.zeros((3, 9, 2), int), None)
    jax.effects_barrier()
    assert truncated.sum() == 6
    assert len({tuple(np.asarray(key)) for key in draws}) == 3 + 6


def test_step_env_neither_resets_nor_takes_the_time_limit_for_a_termination():
    env, key = to_gymnax(*lanes(max_steps=1)), jax.random.key(0)
    params = env.default_params
    _, state = env.reset_env(key, params)
    obs, state, _, terminated, _ = env.step_env(key, state, [WAIT, RIGHT], params)
    assert obs.tolist() == env.get_obs(state, params).tolist() == [START[0], [1, 1, 0, 2]]
    assert not terminated
    assert not env.is_terminated(state, params)
    assert env.is_truncated(state, params)
    assert state.time == params.max_steps_in_episode == 1


def test_spaces_hold_the_data():
    env = to_gymnax(*quitters())
    obs, _ = env.reset(jax.random.key(0))
    assert env.observation_space().contains(obs)
    actions = jax.vmap(env.action_space().sample)(jax.random.split(jax.random.key(0), 50))
    assert actions.shape == (50, 2)
    assert np.unique(actions).tolist() == list(range(env.num_actions))


def test_bad_input_is_named():
    env, key = to_gymnax(*lanes()), jax.random.key(0)
    _, state = env.reset(key)
    for action, cause in [([5, 0], "got 5"), ([0.0, 0.0], "integers"), (0, "shape")]:
        with pytest.raises(ValueError, match=cause):
            env.step(key, state, jnp.array(action))
    with pytest.raises(ValueError, match="PathfindingParams"):
        env.reset(key, {"max_steps": 3})
    with pytest.raises(ValueError, match="vector interface"):
        to_gymnax(*lanes(), control="each")


def test_a_second_env_and_new_params_do_not_compile():
    first, second, key = to_gymnax(*lanes()), to_gymnax(*lanes(step_reward=-2)), jax.random.key(0)
    first.step(key, first.reset(key)[1], [WAIT, WAIT])
    _, own_params = lanes(step_reward=-3)
    with no_compilation():
        _, state = second.reset(key)
        rewards = [
            second.step(key, state, [WAIT, WAIT], params)[2] for params in (None, own_params)
        ]
    assert rewards == [-4, -6]
