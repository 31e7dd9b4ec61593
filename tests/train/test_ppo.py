import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxsim
from benchmarks import training as benchmark
from jaxsim.inputs.user_code import is_users
from jaxsim.registry import registered_ids, task_type
from jaxsim.train import networks, train
from jaxsim.train.networks.inputs import feature_scale, features
from jaxsim.train.ppo import PPO, Sample, Settings, Worlds, advantages
from jaxsim.train.runner.table import table_from
from jaxsim.train.runner.training import make_algorithm

from . import tiny

TABLE = table_from(tiny.TRAIN)
HALVES = Settings(discount=0.5, gae_lambda=0.5)
REWARDS, VALUES = jnp.array([1.0, 2, 4]), jnp.array([2.0, 4, 8, 16])
NEVER, SECOND = jnp.zeros(3, bool), jnp.array([False, True, False])


@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"),
    [
        # The surprises are 1 + 2 - 2, 2 + 4 - 4 and 4 + 8 - 8. Each step adds 1/4 of the next.
        pytest.param(NEVER, NEVER, [1 + 3 / 4, 2 + 4 / 4, 4], id="no ending"),
        # Nothing follows, so the second surprise is 2 - 4.
        pytest.param(SECOND, NEVER, [1 - 2 / 4, -2, 4], id="termination"),
        # The last observation's value, 8, counts. The later rewards do not.
        pytest.param(NEVER, SECOND, [1 + 2 / 4, 2, 4], id="truncation"),
    ],
)
def test_advantages(terminated, truncated, expected):
    assert advantages(REWARDS, VALUES, terminated, truncated, HALVES).tolist() == expected


def test_the_return_rises(trained):
    rows = tiny.metrics_of(trained)
    assert np.mean([row["return"] for row in rows[:2]]) < 0.6
    assert np.mean([row["return"] for row in rows[-5:]]) > 0.9


def test_masked_actions_are_never_taken_and_unused_slots_do_not_count(tmp_path):
    env, params = tiny.task(boundary_reward=-100, num_active=1)
    train(env, params, tmp_path, **tiny.TRAIN | {"updates": 2})
    for row in tiny.metrics_of(tmp_path):
        assert row["return"] == row["metrics"]["arrived"] > 0
        assert row["agent_steps"] <= row["update"] * 16 * 8


def test_devices_play_different_worlds_and_keep_the_same_weights():
    env, params = tiny.task()
    ppo, key = make_algorithm(env, TABLE), jax.random.key(0)
    learner, worlds, _ = ppo.update(key, *ppo.start(key, params), params, 1.0)
    goals = {np.asarray(shard.data).tobytes() for shard in worlds.state.goals.addressable_shards}
    assert len(goals) == len(jax.devices()) == 4
    for leaf in jax.tree.leaves(learner):
        assert len({np.asarray(shard.data).tobytes() for shard in leaf.addressable_shards}) == 1


def test_inactive_agents_change_neither_the_loss_nor_its_gradient():
    env, params = tiny.task()
    ppo = make_algorithm(env, TABLE)
    weights = jax.device_get(ppo.start(jax.random.key(0), params)[0].weights)
    gradient = jax.jit(jax.grad(ppo.loss, has_aux=True))

    def with_second(number, active):
        obs = np.stack([np.ones((3, 3, 3)), np.full((3, 3, 3), number)])
        numbers = np.array([0.5, number])
        flags, mask = np.array([True, active]), np.ones((2, 5), bool)
        samples = Sample(obs, flags, mask, np.array([1, number]), -numbers, numbers, numbers)
        return np.concatenate([*map(np.ravel, jax.tree.leaves(gradient(weights, samples, 0, 1)))])

    np.testing.assert_array_equal(with_second(2, False), with_second(3, False))
    assert (with_second(2, True) != with_second(3, True)).any()


def test_a_truncation_is_bootstrapped_from_the_episodes_last_observation():
    hall = jaxsim.Scenario.create(size=(1, 5), starts=[(0, 1)], goals=[(0, 4)])
    env, params = jaxsim.make("Pathfinding-v0", scenarios=hall, observation="vector", max_steps=1)

    class GoingRight(PPO):
        def choose(self, key, weights, memory, obs, state, action_mask):
            return None, obs, jnp.arange(5)[None] == 4

        def recall(self, weights, memory, obs, active, action_mask):
            """A state's value is its column."""
            return None, networks.masked(0.0, jnp.arange(5)[None] == 4), obs[:, 1]

    ppo = GoingRight(
        env, Settings(worlds=1, rollout_steps=3, discount=0.25), tuple(jax.devices()[:1])
    )

    def play(key):
        state, ts = ppo.batch.reset(key, params)
        worlds = Worlds(state, ts.obs, ts.active, ts.action_mask, jnp.zeros(1))
        return ppo.play(key, None, worlds, params)[1]

    samples = jax.jit(jax.vmap(play, axis_name="devices"))(jax.random.key(0)[None])
    # The step after an ending only resets. The others go from column 1 to column 2.
    assert samples.active.ravel().tolist() == [True, False, True]
    assert samples.advantage.ravel()[::2].tolist() == [0.25 * 2 - 1] * 2


def test_features_are_scaled_by_their_bounds_in_the_order_of_the_observation():
    parts = {
        "z": spaces.Box(-8, 2, (1,)),
        "a": spaces.Box(0, 255, (1, 2), np.uint8),
        "m": spaces.Box(-np.inf, np.inf, (1,)),
    }
    scale = feature_scale(spaces.Dict(list(parts.items())))
    obs = {"z": np.array([[-4.0]]), "a": np.array([[[255, 51]]], np.uint8), "m": np.array([[7.0]])}
    np.testing.assert_allclose(features(obs, scale), [[1, 0.2, 7, -0.5]], rtol=1e-6)
    with pytest.raises(ValueError, match="must be a Box"):
        feature_scale(spaces.Discrete(3))


def test_the_example_loop_learns(capsys):
    example = Path(__file__).parents[2] / "examples/own_training_loop.py"
    runpy.run_path(str(example), run_name="__main__")
    arrived = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert arrived[0] < 0.4 < 0.9 < arrived[-1]


def test_the_benchmark_runs():
    """It checks by itself that its replay follows the rollout. Its figures are not tested."""
    figures = benchmark.measure(*tiny.task(), table_from(tiny.TRAIN | {"updates": 2}))
    assert 0 < figures["agent-steps/s"] < figures["agent-steps/s, with inactive agents"]


def test_the_benchmark_of_the_defaults_has_every_built_in_task():
    tried = {type(jaxsim.make(id, **options)[0]) for id, options in benchmark.SMALL_TASKS.items()}
    assert tried == {task for task in map(task_type, registered_ids()) if not is_users(task)}
