import numpy as np
import pytest

import jaxsim
from jaxsim.adapters import to_gymnasium, to_sb3

from ..adapters.worlds import RIGHT, WAIT, lanes

pytestmark = pytest.mark.trainers


def test_it_behaves_as_dummy_vec_env():
    from stable_baselines3.common.vec_env import DummyVecEnv

    ours, theirs = to_sb3(*lanes(), 3), DummyVecEnv([lambda: to_gymnasium(*lanes())] * 3)
    np.testing.assert_array_equal(ours.reset(), theirs.reset(), strict=True)
    rng, successes = np.random.default_rng(0), set()
    for _ in range(40):
        actions = rng.choice([WAIT, RIGHT], (3, 2))
        step = ours.step(actions)
        successes |= {info.pop("is_success") for info in step[3] if "metrics" in info}
        np.testing.assert_equal(step, theirs.step(actions))
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
    assert successes == {True, False}


def test_ppo_bootstraps_time_limits_and_not_terminations():
    from stable_baselines3 import PPO

    envs = to_sb3(*lanes(max_steps=1), 2, control="one")
    model = PPO("MlpPolicy", envs, n_steps=32, gamma=0.5, learning_rate=0, seed=0)
    model.policy.value_net.weight.data.fill_(0)
    model.policy.value_net.bias.data.fill_(100)
    rewards = model.learn(64).rollout_buffer.rewards
    assert set(rewards.ravel().tolist()) == {-1 + 0.5 * 100, -1 + 10}


def test_a_seed_repeats_the_next_reset_only():
    envs = to_sb3(*jaxsim.make("Pathfinding-v0", size=6, num_agents=2, layout="empty"), 2)
    envs.seed(7)
    first, second = envs.reset(), envs.reset()
    envs.seed(7)
    assert np.array_equal(envs.reset(), first)
    assert not np.array_equal(first, second)


def test_mistakes_leave_it_usable():
    envs, waits = to_sb3(*lanes(), 3), np.zeros((3, 2), int)
    with pytest.raises(ValueError, match="reset"):
        envs.step(waits)
    envs.reset()
    with pytest.raises(ValueError, match="got -1"):
        envs.step(waits - 1)
    with pytest.raises(ValueError, match="step_async"):
        envs.step_wait()
    with pytest.raises(AttributeError, match="cannot call"):
        envs.env_method("reset")
    assert not envs.has_attr("compute_reward")
    assert envs.step(waits)[1].tolist() == [-2] * 3
    with pytest.raises(ValueError, match="vanish"):
        to_sb3(*lanes(), control="each")


def test_ppo_learns_from_the_normalized_observations_that_it_acted_on():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    task = jaxsim.make("Pathfinding-v0", size=6, num_agents=2, view_radius=1, max_steps=5)
    envs = VecNormalize(to_sb3(*task, 2, control="each", float_observations=True))
    model = PPO("MlpPolicy", envs, n_steps=16, batch_size=16, seed=0).learn(64)
    stored = model.rollout_buffer.observations
    assert stored.dtype == np.float32
    assert stored.min() < 0 < stored.max()


@pytest.mark.parametrize(
    "adapt",
    [
        lambda task: to_sb3(*task, 2, control="each"),
        lambda task: to_sb3(*task, 2, control="team"),
        lambda task: to_gymnasium(*task, control="one"),
        lambda task: to_gymnasium(*task, control="team"),
    ],
)
def test_maskable_ppo_never_walks_into_a_wall(adapt):
    from sb3_contrib import MaskablePPO

    options = {"size": 6, "num_agents": 2, "view_radius": 1, "max_steps": 5, "goal_reward": 0}
    task = jaxsim.make("Pathfinding-v0", wall_reward=-1, boundary_reward=-1, **options)
    model = MaskablePPO("MlpPolicy", adapt(task), n_steps=32, batch_size=32, gamma=0, seed=0)
    buffer = model.learn(32).rollout_buffer
    assert not buffer.action_masks.all()
    assert not buffer.rewards.any()


def test_agents_that_end_early_stay_as_inactive_rows():
    task = jaxsim.make("Pathfinding-v0", size=2, layout="empty", num_agents=2, on_goal="vanish")
    venv, seen = to_sb3(*task, 1, control="each", keep_ended=True), set()
    venv.seed(0)
    venv.reset()
    for actions in np.random.default_rng(0).integers(5, size=(100, 2)):
        _, _, dones, infos = venv.step(actions)
        seen.add((int(dones.sum()), sum(bool(info["active"]) for info in infos)))
    assert seen == {(0, 2), (0, 1), (2, 0)}
