import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, rollout
from jaxsim.policies.rollout import resolve_policy
from tests.helpers import LEFT, RIGHT, WAIT, key, pathfinding


def corridor(mode="same_step", **batch):
    env, params = pathfinding([(0, 0)], [(0, 8)], size=(1, 9), max_steps=3, observation="vector")
    return Batch(env, 2, autoreset=mode, **batch), params


def columns(state, ts):
    return ts.final_state.positions[0, 0, 1]


def walk(policy, mode="same_step", steps=6, **batch):
    batch, params = corridor(mode, **batch)
    return rollout(key(), batch, policy, params, steps, keep=columns)[1].tolist()


class TwoStepsThenWait:
    action = RIGHT

    def init(self, key, state, params):
        return jnp.int32(0)

    def act(self, key, carry, state, ts, params):
        return carry + 1, jnp.where(carry < 2, self.action, WAIT)[None]


def test_a_plain_function_is_a_policy():
    assert walk(lambda key, obs: jnp.where(obs[:, 1] < 2, RIGHT, LEFT)) == [1, 2, 1] * 2


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("same_step", [1, 2, 2] * 2), ("next_step", [1, 2, 2, 2, 1, 2]), ("off", [1, 2, 2, 2, 2, 2])],
)
def test_the_carry_starts_again_with_each_episode(mode, expected):
    assert walk(TwoStepsThenWait(), mode, devices=jax.devices()[:2]) == expected


def test_edits_to_a_mutable_policy_are_seen():
    policy = TwoStepsThenWait()
    assert walk(policy, "off", 2) == [1, 2]
    policy.action = WAIT
    assert walk(policy, "off", 2) == [0, 0]


def test_new_weights_do_not_compile_again():
    traces = []

    def constant(action, key, obs):
        traces.append(1)
        return action[None]

    for action, expected in [(RIGHT, [1, 2]), (WAIT, [0, 0])]:
        assert walk(jax.tree_util.Partial(constant, jnp.int32(action)), "off", 2) == expected
    assert len(traces) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda obs: np.where(obs[:, 1] < 2, RIGHT, LEFT),
        lambda key, obs: [np.random.default_rng(key).choice([RIGHT if obs[0, 1] < 2 else LEFT])],
    ],
)
def test_numpy_code_is_a_policy(function):
    assert walk(jaxsim.host_policy(function)) == [1, 2, 1] * 2


def test_greedy_reaches_goals_that_random_does_not():
    env, params = jaxsim.make(
        "Pathfinding-v0", size=16, num_agents=8, density=0.05, on_goal="vanish"
    )
    arrived = {}
    for name in ("greedy", "random"):
        state, _ = rollout(key(), Batch(env, 16, autoreset="off"), name, params, 40)
        arrived[name] = jax.vmap(env.metrics)(state)["arrived"].mean()
    assert arrived["greedy"] > 0.9
    assert 0 < arrived["random"] < 0.3


def test_no_cache_can_take_one_policy_for_another():
    greedy, pibt, again = (
        jax.tree.structure(resolve_policy(n)) for n in ("greedy", "pibt", "greedy")
    )
    assert greedy == again != pibt


def test_bad_rollouts():
    with pytest.raises(ValueError, match="Did you mean 'greedy'"):
        walk("gredy")
    with pytest.raises(ValueError, match="init and act"):
        walk(3)
    with pytest.raises(ValueError, match="shape"):
        walk(lambda key, obs: jnp.int32(0))
    with pytest.raises(ValueError, match="GiB"):
        rollout(key(), corridor()[0], "random", corridor()[1], 10**7, lambda *_: jnp.zeros(10**6))


def test_a_policy_that_is_made_after_another_is_freed_plays_as_itself():
    @dataclasses.dataclass(frozen=True)
    class Fields:
        init: object
        act: object

    env, params = pathfinding([(1, 1)], [(0, 0)], size=3)

    def position_after(action):
        policy = Fields(lambda *_: (), lambda *_: ((), jnp.array([action])))
        return jaxsim.rollout(key(), jaxsim.Batch(env, 1), policy, params, 1)[0].positions.tolist()

    assert [position_after(action) for action in (1, 2, 3)] == [[[[0, 1]]], [[[2, 1]]], [[[1, 0]]]]


def needing(**options):
    def function(key, obs):
        return jnp.array([RIGHT])

    function.observation_options = options
    stateful = TwoStepsThenWait()
    stateful.observation_options = options
    return [
        function,
        stateful,
        jaxsim.host_policy(lambda obs: [RIGHT], observation_options=options),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observation": "window"}, "with observation = 'vector', not observation = 'window'"),
        ({"observation": "sonar"}, "cannot show observation = 'sonar'"),
    ],
)
def test_a_policy_is_refused_an_observation_that_it_did_not_declare(options, message):
    for policy in needing(**options):
        with pytest.raises(ValueError, match=message):
            walk(policy)


def test_a_declared_option_may_differ_if_it_changes_nothing():
    assert walk(needing(observation="vector", view_radius=2)[0], "off", 2) == [1, 2]
