"""A checkpoint knows what it was trained on, and plays as it was meant to."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from flax import linen

import jaxsim
from jaxsim.formats.checkpoint import open_checkpoint
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.policies.training_record import Training
from jaxsim.train import load_policy, train
from jaxsim.train.ppo import PPO
from jaxsim.train.trained_policy import architecture_of
from tests.helpers import key

from . import tiny


class Net(linen.Module):
    gain: float = 1.0
    activation: object = linen.relu

    @linen.compact
    def __call__(self, obs):
        return self.gain * self.activation(linen.Dense(4)(obs))


class Valued(PPO):
    has_values = True


OWN = tiny.TRAIN | {"algorithm": Valued, "network": Net(), "updates": 1}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    out = tmp_path_factory.mktemp("own")
    train(*tiny.task(observation="vector"), out, **OWN)
    return out


def scores(policy, seed, **changes):
    env, params = tiny.task(observation="vector", **changes)
    state, ts = env.reset(key(), params)
    return policy.score(key(seed), (), state, ts, params)[1]


def test_a_checkpoint_is_refused_where_its_numbers_would_mean_something_else(trained):
    counts = Training("Foraging-6x6-2p-1f-v2", {"num_agents": 2, "num_food": 1}, 1, 1)
    forager = SimpleNamespace(_training=counts)
    require_observation(forager, jaxsim.make("Foraging-8x8-2p-1f-v2")[0])
    with pytest.raises(ValueError, match=r"num_agents = 2 and num_food = 1.*= 1 and num_food = 2"):
        require_observation(forager, jaxsim.make("Foraging-6x6-1p-2f-v2")[0])
    with pytest.raises(ValueError, match="what agents observe in Landmarks-v0 means something"):
        jaxsim.evaluate(jaxsim.make("Landmarks-v0", view_radius=1), trained)


@pytest.mark.parametrize("other", [Net(gain=-1.0), Net(activation=linen.tanh)])
def test_a_network_with_other_fields_is_refused(own, other, tmp_path):
    task, settings = tiny.task(observation="vector"), OWN | {"network": other, "updates": 2}
    for use in (
        lambda: load_policy(own, network=other),
        lambda: train(*task, own, **settings),
        lambda: train(*task, tmp_path, init=own, **settings),
    ):
        with pytest.raises(ValueError, match=r"its network has (gain=1|activation=relu), and"):
            use()


def test_an_older_runs_own_setting_is_not_taken_for_a_newer_key(trained):
    saved = open_checkpoint(trained)
    for name in ("neighbours", "rounds"):
        del saved.description.config["train"][name]
    saved.description.config["train"]["share"] = 0.5
    assert architecture_of(saved).share == "all"


def test_an_algorithm_says_whether_its_policy_draws_its_actions(own, trained):
    greedy, drawing = (load_policy(own, network=Net(1), deterministic=d) for d in (None, False))
    np.testing.assert_array_equal(scores(greedy, 0), scores(greedy, 1))
    assert (scores(drawing, 0) != scores(drawing, 1)).any()
    sources = {"table": {"name": str(trained), "deterministic": True}}
    sources["object"] = load_policy(trained, deterministic=True)
    table, given = jaxsim.evaluate(tiny.task(), sources, episodes=8)
    assert table["return"] == given["return"]


def test_a_warm_start_on_a_larger_map_is_the_same_policy_and_stays_so(own, tmp_path):
    task = tiny.task(observation="vector", size=12)
    settings = OWN | {"init": own, "learning_rate": 1e-12}
    wanted = scores(load_policy(own, network=Net()), 0, size=12)
    for updates in (1, 2):
        policy = train(*task, tmp_path, **settings | {"updates": updates})
        np.testing.assert_allclose(scores(policy, 0, size=12), wanted, rtol=1e-5)


def test_a_group_with_an_unfinished_seed_is_refused(trained, tmp_path):
    shutil.copytree(trained, tmp_path / "seed-0")
    train(*tiny.task(), tmp_path / "seed-1", **tiny.TRAIN | {"updates": 4, "seed": 1})
    with pytest.raises(ValueError, match="they have had 40 and 4 updates"):
        jaxsim.evaluate(tiny.task(), tmp_path, episodes=8)


def test_imitation_with_no_plan_to_imitate_is_an_error(tmp_path):
    hall = jaxsim.Scenario.create(size=(1, 2), starts=[(0, 0), (0, 1)], goals=[(0, 1), (0, 0)])
    task = jaxsim.make("Pathfinding-v0", scenarios=hall, view_radius=1)
    with pytest.raises(ValueError, match=r"nothing to imitate.*no plan exists"):
        train(*task, tmp_path, algorithm="imitation", expert="solve", updates=1, hidden=[4])
