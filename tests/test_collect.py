from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, Scenario, collect, rollout
from jaxsim.policies import Greedy
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.policies.training_record import Training
from tests.helpers import LEFT, RIGHT, assert_same, key, pathfinding


def corridor(mode="same_step", **batch):
    """An agent walks from column 0 towards column 8, and the time limit stops it after 3 steps."""
    options = {"max_steps": 3, "observation": "vector", "step_reward": -1.0}
    env, params = pathfinding([(0, 0)], [(0, 8)], size=(1, 9), **options)
    return Batch(env, 2, autoreset=mode, **batch), params


def shuttle(key, obs):
    return jnp.where(obs[:, 1] < 2, RIGHT, LEFT)


def next_column(state, ts):
    return ts.final_obs[:, 0, 1]


@pytest.mark.parametrize(
    ("mode", "columns", "active", "done"),
    [
        ("same_step", [0, 1, 2, 0, 1], [1, 1, 1, 1, 1], [0, 0, 1, 0, 0]),
        ("next_step", [0, 1, 2, 1, 0], [1, 1, 1, 0, 1], [0, 0, 1, 0, 0]),
        ("off", [0, 1, 2, 1, 1], [1, 1, 1, 0, 0], [0, 0, 1, 1, 1]),
    ],
)
def test_each_action_stands_beside_what_it_was_chosen_from(mode, columns, active, done):
    batch, params = corridor(mode)
    steps = jax.device_get(collect(key(), batch, shuttle, params, 5, next_column))
    first = jax.tree.map(lambda leaf: leaf[:, 0].squeeze(), steps)
    assert (first.obs[:, 1].tolist(), first.active.tolist()) == (columns, active)
    assert first.done.tolist() == first.truncated.tolist() == done
    assert first.actions.tolist() == (shuttle(None, first.obs) * first.active).tolist()
    assert first.reward.tolist() == [-each for each in active]
    assert first.action_mask[:, LEFT].tolist() == [column > 0 for column in columns]
    assert (first.time == 0).tolist() == [column == 0 for column in columns]
    assert first.kept[:3].tolist() == [1, 2, 1]


def test_worlds_start_from_their_scenarios_and_a_rollout_plays_the_same():
    batch, params = corridor(devices=jax.devices()[:2])
    given = [Scenario.create(size=(1, n), starts=[(0, n - 2)], goals=[(0, 0)]) for n in (7, 9)]
    args = key(), batch, "random", params, 5, next_column
    steps = collect(*args, scenarios=given)
    assert np.asarray(steps.obs)[[0, 3], :, 0, 1].tolist() == [[5, 7], [0, 0]]
    assert_same(rollout(*args, scenarios=jaxsim.stack_scenarios(given))[1], steps.kept)


def test_given_scenarios_may_precede_episodes_that_start_on_chosen_cells():
    env, params = jaxsim.make("Pathfinding-v0", size=(1, 3), num_agents=1, start_cells=[[1, 0, 0]])
    given = [Scenario.create(size=(1, 3), starts=[(0, 2)], goals=[(0, 0)])]
    steps = jax.eval_shape(
        lambda: collect(key(), Batch(env, 1), "random", params, 2, scenarios=given)
    )
    assert steps.actions.shape == (2, 1, 1)


def test_a_checkpoint_refuses_another_kind_of_observation_of_its_shape():
    trained = SimpleNamespace(_training=Training("Foraging-v0", {}, 1, 1, {}))
    trained.observation_options = {"observation": "vector"}
    require_observation(trained, jaxsim.make("Foraging-8x8-2p-2f-v3")[0])
    with pytest.raises(ValueError, match="made with observation = 'partial'"):
        require_observation(trained, jaxsim.make("Foraging-2s-8x8-2p-2f-v3")[0])

    trained.observation_options = {"observation": "vector", "view_radius": 3}
    require_observation(trained, jaxsim.make("Foraging-8x8-2p-2f-v3")[0])
    trained.observation_options = {"observation": "partial", "view_radius": 3}
    with pytest.raises(ValueError, match="made with view_radius = 2, not view_radius = 3"):
        require_observation(trained, jaxsim.make("Foraging-2s-8x8-2p-2f-v3")[0])


def test_bad_collections():
    batch, params = corridor()
    wide = Scenario.create(size=(1, 10), starts=[(0, 0)], goals=[(0, 9)])
    with pytest.raises(ValueError, match="2 worlds need as many scenarios, not 1"):
        collect(key(), batch, "random", params, 1, scenarios=wide)
    with pytest.raises(ValueError, match="more than the env's size"):
        collect(key(), batch, "random", params, 1, scenarios=[wide, wide])
    with pytest.raises(ValueError, match="2,000,000,000 steps would need at least"):
        collect(key(), Batch(batch.env, 1000), "random", params, 2 * 10**9)
    with pytest.raises(ValueError, match="Greedy is a class"):
        collect(key(), batch, Greedy, params, 1)
    blind = jaxsim.host_policy(lambda obs: [0], observation_options={"observation": "none"})
    with pytest.raises(ValueError, match="needs another observation"):
        collect(key(), batch, blind, params, 1)
