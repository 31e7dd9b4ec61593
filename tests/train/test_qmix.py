"""QMIX, VDN and IQL."""

import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.train import load_policy, train
from jaxsim.train.runner import training
from jaxsim.train.runner.table import table_from

from . import tiny
from .test_teams import roles, tag

KEY = jax.random.key(0)
EVERYTHING = {"algorithm": "qmix", "share": "team", "memory": 4, "normalize": True, "hidden": [4]}
EVERYTHING |= {"worlds": 4, "rollout_steps": 4, "updates": 4, "eval_every": 0}


def qmix(task, **settings):
    return training.make_algorithm(task[0], table_from({"algorithm": "qmix"} | settings))


@pytest.mark.parametrize("mixer", ["qmix", "sum", "none"])
def test_agents_that_leave_at_their_goals_learn_to_get_there(tmp_path, mixer):
    settings = tiny.TRAIN | {"algorithm": "qmix", "mixer": mixer, "updates": 80, "discount": 0.8}
    train(*tiny.task(), tmp_path, **settings)
    # The other figures are of agents that explore, so the policy itself plays at the end.
    assert tiny.metrics_of(tmp_path)[-1]["eval"]["arrived"] > 0.9


def test_the_scores_are_values_that_look_past_the_time_limit(tmp_path):
    settings = {"algorithm": "qmix", "mixer": "none", "share": "none", "discount": 0.5}
    (env, params), settings = roles(), tiny.TRAIN | settings | {"updates": 80, "eval_every": 0}
    policy = train(env, params, tmp_path, **settings)
    _, scores = policy.score(KEY, (), *env.reset(KEY, params), params)
    # A quarter in each step, for ever, is worth a half.
    np.testing.assert_allclose(scores, [[0.5, 0.25], [0.25, 0.5]], atol=0.02)


def test_a_return_follows_the_best_actions_to_the_end_of_the_episode():
    algorithm = qmix(roles(), discount=0.5, trace_decay=1)
    reward, values = np.ones((4, 1, 1)), np.full((4, 1, 1), 8.0)
    strayed, done = np.arange(4)[:, None, None] == 1, np.arange(4)[:, None] == 2
    targets = algorithm.targets(reward, values, jnp.full((1, 1), 4.0), strayed, done)
    assert targets.ravel().tolist() == [1 + 8 / 2, 1 + 5 / 2, 1 + 8 / 2, 1 + 4 / 2]


def test_a_teams_value_rises_with_those_of_its_own_agents_that_are_left():
    algorithm = qmix(roles(4), hidden=[4])
    weights = {"mixer": algorithm.mixer.init(KEY, jnp.zeros((1, 4)))}
    weights = jax.tree.map(lambda leaf: 3 * jax.random.normal(KEY, leaf.shape), weights)
    members = np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool)

    def mixed(q, going):
        return algorithm.mixed(weights, jnp.ones((4, 1)), q, np.array(going, bool), members)

    slopes = jax.jacobian(mixed)(jnp.ones(4), [1, 1, 1, 0])
    assert np.sign(slopes).tolist() == [[1, 1, 0, 0], [0, 0, 1, 0]]
    assert mixed(jnp.ones(4), [1, 1, 0, 0])[1] == 0


def test_teams_with_memory_resume_exactly_and_never_take_a_masked_action(tmp_path):
    whole, broken, (env, params) = tmp_path / "whole", tmp_path / "broken", tag()
    train(env, params, whole, **EVERYTHING)
    table = table_from(EVERYTHING)
    with pytest.raises(tiny.Killed):
        training.run_training(
            env, params, table, broken, save_seconds=0, on_update=tiny.killed_at(2)
        )
    train(env, params, broken, **EVERYTHING)
    np.testing.assert_array_equal(tiny.weights_of(broken), tiny.weights_of(whole))
    batch = jaxsim.Batch(env, 16)
    _, outcomes = jaxsim.rollout(
        KEY, batch, load_policy(whole), params, 5, keep=lambda state, ts: ts.outcome
    )
    assert jaxsim.Outcome.BOUNDARY not in np.asarray(outcomes)


def test_a_stored_run_is_extended(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/v2/qmix", tmp_path / "run")
    train(*tag(), out, **EVERYTHING | {"updates": 5})
    assert len(tiny.metrics_of(out)) == 5


def test_rounds_are_refused():
    with pytest.raises(ValueError, match="rounds must be 1"):
        qmix(roles(), neighbours=1, rounds=2)
