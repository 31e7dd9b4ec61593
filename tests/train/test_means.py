"""What an agent that has ended earns, and what the logs make of a mean of nothing."""

import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

import jaxsim
from jaxsim.cli.commands.train import _print_summary
from jaxsim.experiments.training import _means, _summary
from jaxsim.train import load_policy, networks, plot_curves, ppo, qmix
from jaxsim.train.curve import curves_of, read_group
from jaxsim.train.runner.log import _as_event, next_row

from . import tiny
from .test_devices import on_devices
from .test_teams import KEY, roles

RIGHT = jnp.arange(5) == 4


class SurePPO(ppo.PPO):
    """All go right, and every agent on the grid expects 8."""

    def choose(self, key, weights, memory, obs, state, action_mask):
        return None, obs, action_mask & RIGHT

    def recall(self, weights, memory, obs, active, action_mask):
        return None, networks.masked(0.0, action_mask & RIGHT), 8.0 * obs.any(axis=1)


class SureIQL(qmix.QMIX):
    def _action_values(self, weights, x, memory, active):
        return None, 8.0 * active[..., None] * RIGHT


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (SurePPO, {"gae_lambda": 1}),
        (SureIQL, {"mixer": "none", "trace_decay": 1, "exploration": (1e-9, 1e-9)}),
    ],
)
def test_an_agent_that_has_ended_earns_what_its_team_does(kind, settings):
    """The agents arrive in the steps 1, 2 and 4, and the rollout ends after step 3."""
    starts, goals = [(0, 0), (1, 0), (2, 0)], [(0, 1), (1, 2), (2, 4)]
    lanes = jaxsim.Scenario.create(size=(3, 5), starts=starts, goals=goals)
    env, params = jaxsim.make(
        "Pathfinding-v0", scenarios=lanes, observation="vector", on_goal="vanish"
    )
    keys = {"worlds": 1, "rollout_steps": 3, "discount": 0.5, "team_reward": True}
    algorithm = kind(env, kind.settings_type(**keys | settings), (None,))

    def returns():
        samples = algorithm.play(KEY, {}, algorithm.reset(KEY, params), params)[1]
        return samples.target if kind is SureIQL else samples.value + samples.advantage

    assert on_devices(returns, 1)[0, 0, 0].tolist() == [1 + 1 / 2 + 8 / 8] * 3


def rows_of(*updates):
    """Each update has the `wait` and its count in two episodes, on a device each."""
    algorithm, rows = ppo.PPO(roles()[0], ppo.Settings(), ()), []

    def statistics(wait, count):
        episode = {"return": wait * 0 > 0, "metrics": {"wait": wait, "none": jnp.nan * wait}}
        return algorithm.episode_statistics(episode, {"wait": count}, jnp.ones(1, bool))

    for update in updates:
        found = on_devices(statistics, 2, *np.array(update, np.float32).T[..., None])
        found = jax.tree.map(lambda leaf: np.asarray(leaf)[0], found)
        rows.append(next_row(rows, found | {"agent_steps": np.int32(1)}, 1.0))
    return rows


def test_a_metric_is_a_ratio_of_totals_and_empty_if_there_is_nothing(capsys):
    nothing = np.nan, 0
    rows = rows_of([nothing, nothing], [(2, 3), (6, 1)], [(9, 2), nothing])
    assert [row["metrics"]["wait"] for row in rows] == [None, 3, 9]
    curves = curves_of([row | {"eval": {"wait": None}} for row in rows])
    assert (curves.keys(), curves["wait"]) == ({"return", "wait"}, ([2, 3], [3, 9]))
    assert {each.tag for each in Event.FromString(_as_event(rows[0])).summary.value} == {
        "update",
        "episodes",
        "return",
    }
    summary = _summary(rows * 20)
    assert summary["metrics"] == {"return": 0, "wait": (3 * 4 + 9 * 2) / 6, "none": None}
    assert _means([{"a": None, "b": None}, {"a": 1, "b": None}]) == {"a": 1, "b": None}
    _print_summary(summary | {"env": "", "devices": 1, "platform": "", "out": ""}, "as it were")
    assert "Last episodes as it were: return 0, none -, wait 5" in capsys.readouterr().out


def test_a_team_with_no_members_has_no_return():
    env, params = roles()
    algorithm = ppo.PPO(env, ppo.Settings(worlds=1, share="team"), (None,))

    @jax.jit
    def metrics(params):
        worlds, waits = algorithm.reset(KEY, params), jnp.zeros((1, 2), jnp.int32)
        return algorithm.advance(KEY, worlds, waits, params)[1].episode["metrics"]

    found = metrics(params.replace(num_active=1))
    assert found["left_return"] == 1 / 4
    assert np.isnan(found["right_return"])


def test_scores_that_are_all_nan_give_an_invalid_action(trained):
    (env, params), policy = tiny.task(), load_policy(trained)
    broken = jax.tree.map(lambda leaf: np.nan * np.asarray(leaf), policy)
    _, actions = jax.jit(lambda: broken.act(KEY, (), *env.reset(KEY, params), params))()
    assert actions.tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "both have the seed 0"),
        ({"seed": 1}, "are copies of one run"),
        ({"seed": 1, "clip": 0.5}, "were not trained alike: clip is 0.2 and 0.5"),
    ],
)
def test_curves_need_seeds_of_one_method(trained, tmp_path, changes, message):
    for seed in range(2):
        config = shutil.copytree(trained, tmp_path / f"seed-{seed}") / "config.json"
    tables = json.loads(config.read_text())
    config.write_text(json.dumps(tables | {"train": tables["train"] | changes}))
    with pytest.raises(ValueError, match=f"seed-0 and seed-1 {message}"):
        plot_curves({"": tmp_path}, tmp_path / "curves.png")
    assert len(read_group(tmp_path / "seed-1")) == 1
