"""The keys `neighbours` and `rounds`."""

import functools
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen
from gymnasium import spaces

import jaxsim
from jaxsim import grid
from jaxsim.train import load_policy, samples, train
from jaxsim.train.networks.rounds import choose_in_rounds
from jaxsim.train.runner import training
from jaxsim.train.runner.table import table_from

from . import tiny

KEY = jax.random.key(0)
SMALL = {"worlds": 16, "rollout_steps": 8, "minibatch_size": 64, "hidden": [16], "updates": 40}
SMALL |= {"learning_rate": 0.01, "eval_every": 0}
EVERYTHING = {"neighbours": 1, "rounds": 4, "memory": 4, "hidden": [8], "worlds": 4, "updates": 4}
EVERYTHING |= {"rollout_steps": 4, "minibatch_size": 10_000, "epochs": 1, "normalize": True}
IMITATION = EVERYTHING | {"algorithm": "imitation", "expert": "solve", "solve_iterations": 2}
IMITATION |= {"reuse": 3, "mirror": True, "learner_steps": 3, "team_sizes": [2, 5], "eval_every": 0}


class WhisperState(jaxsim.State):
    secrets: jax.Array


class Whisper(jaxsim.Env):
    """Agents stand in pairs, and see only their own bit. Each is paid for naming its partner's."""

    num_actions = 2

    def moves_of(self, state, actions):
        return 0 * actions

    def start(self, key, scenario, state, params):
        return WhisperState(**vars(state), secrets=self.bits(key))

    def move(self, key, state, actions, params):
        return super().move(key, state, actions, params).replace(secrets=self.bits(key))

    def bits(self, key):
        return jax.random.randint(key, (self.num_agents,), 0, 2)

    def observe(self, state, params):
        return jax.nn.one_hot(state.secrets, 2)

    @property
    def observation_space(self):
        return spaces.Box(0, 1, (2,), np.float32)

    def reward(self, before, actions, after, params):
        return (actions == partners(before.secrets)) / params.max_steps


class Differ(Whisper):
    """Both are paid if they choose differently. They see the same, so only turns can ensure it."""

    def bits(self, key):
        return jnp.zeros(self.num_agents, int)

    def reward(self, before, actions, after, params):
        return (actions != partners(actions)) / params.max_steps


class Telepath:
    def init(self, key, state, params):
        return ()

    def act(self, key, carry, state, ts, params):
        return carry, partners(state.secrets)


class Summing(linen.Module):
    @linen.compact
    def __call__(self, obs, neighbours):
        heard = obs[neighbours].sum(axis=1, where=neighbours[..., None] >= 0)
        return linen.relu(linen.Dense(8)(heard))


jaxsim.register("Whisper-v0", Whisper)
jaxsim.register("Differ-v0", Differ)


def partners(values):
    return values.reshape(-1, 2)[:, ::-1].ravel()


def pairs(id, count):
    starts = [(2 * pair, side) for pair in range(count) for side in (0, 1)]
    scenario = jaxsim.Scenario.create(size=(2 * count, 2), starts=starts)
    return jaxsim.make(id, scenarios=scenario, max_steps=4)


def return_of(policy, task):
    return jaxsim.evaluate(task, [policy], episodes=32)[0]["return"]


def crowd():
    return tiny.task(num_agents=5, on_goal="stay", observation="ways", max_steps=7)


@pytest.mark.parametrize(
    "settings",
    [{"discount": 0}, {"algorithm": "imitation", "expert": Telepath(), "network": Summing()}],
    ids=["ppo", "imitation by a user's network"],
)
def test_messages_solve_what_no_view_can_and_then_serve_a_larger_team(tmp_path, settings):
    policy = train(*pairs("Whisper-v0", 2), tmp_path, neighbours=1, **SMALL | settings)
    assert return_of(policy, pairs("Whisper-v0", 9)) > 0.9


def test_without_messages_a_partners_secret_is_a_guess(tmp_path):
    task = pairs("Whisper-v0", 2)
    assert return_of(train(*task, tmp_path, discount=0, **SMALL), task) < 0.6


def test_in_rounds_twins_learn_to_differ(tmp_path):
    task = pairs("Differ-v0", 2)

    class Deaf(linen.Module):
        def __call__(self, obs, neighbours):
            return obs

    policy = train(*task, tmp_path, neighbours=1, rounds=2, network=Deaf(), discount=0, **SMALL)
    assert return_of(policy, task) > 0.9


def test_an_imitator_with_every_option_resumes_exactly_and_ppo_goes_on_from_it(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train(*crowd(), whole, **IMITATION)
    table = table_from(IMITATION)
    with pytest.raises(tiny.Killed):
        training.run_training(*crowd(), table, broken, save_seconds=0, on_update=tiny.killed_at(2))
    train(*crowd(), broken, **IMITATION)
    np.testing.assert_array_equal(tiny.weights_of(broken), tiny.weights_of(whole))
    assert tiny.metrics_of(broken) == tiny.metrics_of(whole)

    # With one gradient step an update, other probabilities than those played would be a divergence.
    train(*crowd(), tmp_path / "tuned", init=whole, **EVERYTHING)
    assert max(abs(row["kl"]) for row in tiny.metrics_of(tmp_path / "tuned")) < 1e-6
    with pytest.raises(ValueError, match="its neighbours is 1, and the run's is 2"):
        train(*crowd(), tmp_path / "wider", init=whole, **EVERYTHING | {"neighbours": 2})

    alone = tiny.task(num_agents=1, on_goal="stay", observation="ways")
    assert jaxsim.evaluate(alone, [whole], episodes=1)[0]["collisions"] == 0
    policy, (_, ts) = load_policy(whole), jax.eval_shape(alone[0].reset, KEY, alone[1])
    with pytest.raises(ValueError, match="needs the state and the params"):
        jax.eval_shape(policy.act, KEY, jnp.zeros((1, 4)), None, ts, None)


def test_a_stored_run_with_every_option_is_extended(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/v2/talking", tmp_path / "run")
    train(*crowd(), out, **IMITATION | {"updates": 5})
    assert [row["update"] for row in tiny.metrics_of(out)] == [1, 2, 3, 4, 5]


@functools.partial(jax.jit, static_argnums=0)
def in_rounds(env, key, state, actions):
    near = grid.neighbours(state.positions, state.present, env.size, 1)
    scores = jax.nn.one_hot(actions, 5)
    return near, choose_in_rounds(key, state, near, env.briefing(state), 1, 8, lambda _: scores)[0]


def test_of_two_neighbours_just_one_hears_the_other_and_it_hears_the_truth():
    (env, params), count = crowd(), 0
    for seed in range(20):
        key, actions = jax.random.key(seed), np.random.default_rng(seed).integers(5, size=5)
        state = env.reset(key, params)[0]
        state = state.replace(goals=state.goals - 9)
        near, heard = jax.device_get(in_rounds(env, key, state, actions))
        for agent, slot in np.argwhere(near >= 0):
            other, count = near[agent, slot], count + 1
            assert heard[agent, slot] in (-1, actions[other])
            assert (heard[agent, slot] < 0) != (heard[other, 3 - slot] < 0)
        assert (heard[near < 0] == -1).all()
    assert count > 40


def test_a_push_is_passed_along_a_row_of_resting_agents():
    env, params = crowd()
    cells = jnp.array([(0, 0), (0, 1), (0, 2), (0, 3), (3, 3)])
    state = env.reset(KEY, params)[0].replace(positions=cells, goals=cells.at[0].set(3))
    for seed in range(8):
        _, heard = in_rounds(env, jax.random.key(seed), state, np.array([4, 4, 4, 2, 0]))
        assert heard[:4, 1:3].tolist() == [[-1, -1], [4, -1], [4, -1], [4, -1]]


def test_a_mirrored_sample_is_one_of_the_mirrored_world():
    """Each agent's label leads to its goal, and it hears the label of the neighbour in a slot."""
    (env, params), moves = crowd(), np.asarray(grid.MOVES)
    algorithm = training.make_algorithm(env, table_from(IMITATION))

    @jax.jit
    def images(key):
        state, ts = env.reset(KEY, params)
        state = state.replace(goals=state.positions + moves[labels])
        obs = algorithm.seen_in(env.observe(state, params), ts.active, state)
        sample = algorithm.announced(KEY, obs, state, labels), jax.nn.one_hot(labels, 5) > 0, labels
        many = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (1, 64, *leaf.shape)), sample)
        return jax.tree.map(lambda leaf: leaf[0], samples.mirrored(key, algorithm, *many))

    labels, slots, seen = jnp.array([0, 1, 2, 3, 4]), moves[[1, 3, 4, 2]] + 1, set()
    obs, masks, actions = jax.device_get(images(KEY))
    for own, near, heard, mask, action in zip(*obs[:3], masks, actions, strict=True):
        assert own[np.arange(5), 2, *(moves[action] + 1).T].all()
        np.testing.assert_array_equal(own[:, 1, *slots.T], near >= 0)
        np.testing.assert_array_equal(heard[heard >= 0], action[near][heard >= 0])
        np.testing.assert_array_equal(mask.argmax(axis=1), action)
        seen.add(tuple(action))
    assert len(seen) == 8
    assert (obs.heard >= 0).any()


@pytest.mark.parametrize("earlier", [1, 2])
def test_kept_samples_are_those_of_the_latest_updates(earlier):
    kept = np.zeros((1, earlier, 1), int)
    for update in range(1, 5):
        pool, kept = samples.with_kept(np.full((1, 1), update), kept)
    assert pool.tolist() == [[4, 3, 2][: earlier + 1]]


def test_team_sizes_are_drawn_for_each_episode():
    env, params = crowd()
    imitation = training.make_algorithm(env, table_from(IMITATION))
    keys = jax.random.split(KEY, 64)
    state, _ = jax.jit(jax.vmap(imitation._new_world, (0, None)))(keys, params)
    assert set(state.used.sum(axis=1).tolist()) == {2, 3, 4, 5}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"neighbours": 0}, "neighbours must be at least 1"),
        ({"neighbours": 33}, "neighbours cannot be 33"),
        ({"team_sizes": [2, 6]}, "up to the task's 5"),
        ({"team_sizes": [3, 2]}, "the fewest agents and then the most"),
        ({"reuse": 1000, "worlds": 2**20}, "x reuse"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        train(*crowd(), tmp_path / "run", **IMITATION | changes)
    assert not (tmp_path / "run").exists()


def test_a_task_without_a_mirror_image_is_refused_before_a_folder_is_made(tmp_path):
    settings = {"algorithm": "imitation", "expert": "random", "mirror": True}
    with pytest.raises(ValueError, match="Tag cannot mirror"):
        train(*jaxsim.make("Tag-v0", size=4, num_agents=2), tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
