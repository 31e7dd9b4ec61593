"""The keys `share`, `opponents` and `keep_every`."""

import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxsim
from jaxsim.formats.checkpoint import checkpoints_in
from jaxsim.testing import check_env
from jaxsim.train import load_policy, networks, train
from jaxsim.train.networks.inputs import Seen, with_company
from jaxsim.train.networks.separate_weights import separated
from jaxsim.train.runner import training
from jaxsim.train.runner.table import table_from

from . import tiny

KEY = jax.random.key(0)
SMALL = tiny.TRAIN | {"discount": 0}
SELF_PLAY = {"share": "team", "opponents": 0.5, "keep_every": 2, "memory": 4, "normalize": True}
SELF_PLAY |= {"neighbours": 1, "rounds": 2, "team_reward": True, "hidden": [8], "worlds": 8}
SELF_PLAY |= {"rollout_steps": 4, "minibatch_size": 10_000, "epochs": 1, "updates": 7}


class Roles(jaxsim.Env):
    """All agents see the same, and each is paid for naming its team."""

    team_names = ("left", "right")
    num_actions = 2

    def moves_of(self, state, actions):
        return 0 * actions

    def observe(self, state, params):
        return state.present[:, None].astype(jnp.float32)

    @property
    def observation_space(self):
        return spaces.Box(0, 1, (1,), np.float32)

    def reward(self, before, actions, after, params):
        return (actions == self.team_indices(before)) / params.max_steps


jaxsim.register("Roles-v0", Roles)


def roles(num_agents=2):
    return jaxsim.make("Roles-v0", size=3, layout="empty", num_agents=num_agents, max_steps=4)


def tag():
    options = {"size": 4, "layout": "empty", "view_radius": 1, "max_steps": 5}
    return jaxsim.make("Tag-v0", num_agents=4, chaser_share=0.5, **options)


def test_teams_learn_roles_that_shared_weights_cannot_and_then_grow(tmp_path):
    policy = train(*roles(), tmp_path, share="team", **SMALL)
    (row,) = jaxsim.evaluate(roles(6), policy, episodes=16)
    assert min(row["left_return"], row["right_return"]) > 0.9
    logged = tiny.metrics_of(tmp_path)[-1]["metrics"]
    assert min(logged["left_return"], logged["right_return"]) > 0.9
    assert policy.weights["params"]["out"]["kernel"].shape == (2, 16, 2)


def test_agents_learn_apart_under_a_central_critic_and_keep_their_number(tmp_path):
    policy = train(*roles(), tmp_path, share="none", critic="central", **SMALL)
    assert jaxsim.evaluate(roles(), policy, episodes=16)[0]["return"] > 0.9
    with pytest.raises(ValueError, match='share = "none" on 2 agents; this task has 4'):
        jaxsim.evaluate(roles(4), policy, episodes=1)


@pytest.mark.parametrize("agents", [1, 3])
@pytest.mark.parametrize(("share", "radius"), [("team", 0), ("none", 0), ("none", 1)])
def test_each_agent_gets_what_its_own_weights_give_over_a_sequence(share, radius, agents):
    network = networks.actor((4,), 2, (("", (3,)),), memory=2).clone(neighbours=radius)
    apart, owners = separated(network, share, 3, agents), np.arange(agents)
    owners = owners[::-1] if share == "team" else owners
    x, memory = jax.random.normal(KEY, (2, 1, agents, 3)), jax.random.normal(KEY, (1, agents, 2))
    active = np.ones(x.shape[:3], bool)
    if radius or share == "team":
        x = Seen(x, np.zeros((*active.shape, 4), np.int32), None, owners * active)
    weights = jax.jit(apart.init)(KEY, network._blank_inputs())
    together, run = jax.jit(apart.run)(weights, x, memory, active), jax.jit(network.run)
    for agent, owner in enumerate(owners):
        own = run(jax.tree.map(lambda leaf, i=owner: leaf[i], weights), x, memory, active)
        for got, wanted in zip(together, own, strict=True):
            np.testing.assert_allclose(got[..., agent, :], wanted[..., agent, :], atol=1e-6)


def test_by_default_the_slots_in_use_are_split_evenly():
    env, params = roles(8)
    state, _ = env.reset(KEY, params.replace(num_active=4))
    assert env.team_indices(state)[:4].tolist() == [0, 0, 1, 1]


def test_an_agent_in_no_team_fails_the_check_of_a_task():
    class Outsider(Roles):
        def team_indices(self, state):
            return super().team_indices(state) + 1

    jaxsim.register("Outsider-v0", Outsider)
    with pytest.raises(AssertionError, match="spaces: team_indices"):
        check_env(*jaxsim.make("Outsider-v0", size=3, num_agents=2), num_steps=1)


def test_opponents_are_not_neighbours():
    row = [(0, col) for col in range(3)]
    hall = jaxsim.Scenario.create(size=(1, 3), starts=row, extras={"teams": [1, 1, 0]})
    env, params = jaxsim.make("Tag-v0", scenarios=hall)
    state, ts = env.reset(KEY, params)
    near = with_company(ts.obs, env, state, 1, by_team=False).neighbours
    assert near.max(axis=1).tolist() == [1, 0, -1]


def test_self_play_resumes_exactly_from_the_checkpoints_that_it_keeps(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train(*tag(), whole, **SELF_PLAY)
    assert [int(path.name[-1]) for path in checkpoints_in(whole)] == [2, 4, 6, 7]
    # With one gradient step an update, a snapshot's action among the samples would be a divergence.
    assert max(abs(row["kl"]) for row in tiny.metrics_of(whole)) < 1e-6
    with pytest.raises(tiny.Killed):
        train(*tag(), broken, on_update=tiny.killed_at(5), **SELF_PLAY)
    train(*tag(), broken, **SELF_PLAY)
    np.testing.assert_array_equal(tiny.weights_of(broken), tiny.weights_of(whole))
    assert tiny.metrics_of(broken) == tiny.metrics_of(whole)

    shutil.rmtree(broken / "checkpoint-000002")
    with pytest.raises(ValueError, match="checkpoint-000002 is missing"):
        train(*tag(), broken, **SELF_PLAY | {"updates": 8})


def test_a_stored_run_of_self_play_is_extended(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "stored/v2/self-play", tmp_path / "run")
    train(*tag(), out, **SELF_PLAY)
    assert len(tiny.metrics_of(out)) == 7
    assert jaxsim.evaluate(tag(), load_policy(out), episodes=2)[0]["steps"] > 0


def test_a_snapshot_plays_one_team_in_its_worlds_and_gives_no_samples(tmp_path):
    env, params = roles()
    keys = {"opponents": 0.5, "keep_every": 1, "worlds": 16, "rollout_steps": 4, "hidden": [4]}
    algorithm = training.make_algorithm(env, table_from(keys))
    learner, worlds = algorithm.start(KEY, params)

    def choosing(action):
        weights = jax.tree.map(lambda leaf: 0 * leaf, learner.weights)
        weights["actor"]["params"]["out"]["bias"] = 50 * jax.nn.one_hot(action, 2)
        return weights

    played = learner._replace(weights=choosing(0)), worlds, params, 1.0, choosing(1)
    statistics = algorithm.update(KEY, *played)[2]
    assert statistics["agent_steps"] == 4 * (16 * 2 - 8)
    assert statistics["metrics"]["left_return"] == 6 / 8
    assert statistics["metrics"]["right_return"] == 2 / 8


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (tiny.task, {"share": "team"}, "Pathfinding has no team_names"),
        (tiny.task, {"opponents": 0.5, "keep_every": 1}, "opponents needs a task with teams"),
        (tag, {"opponents": 0.5}, "give keep_every"),
        (tag, {"opponents": 0.5, "keep_every": 1, "worlds": 1}, "each team needs a world"),
        (tag, {"neighbours": 1, "hidden": []}, "at least one hidden layer"),
        (tag, {"share": "some"}, "share cannot be 'some'"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(tmp_path, task, settings, message):
    with pytest.raises(ValueError, match=message):
        train(*task(), tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
