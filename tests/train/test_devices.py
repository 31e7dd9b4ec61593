"""Settings mean the same on any number of devices. A mapped axis stands for the devices."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxsim.experiments.training import TrainJob
from jaxsim.train import ppo, qmix
from jaxsim.train.algorithm import Learner
from jaxsim.train.ongoing import Step, Worlds
from jaxsim.train.runner import training

from .test_teams import KEY, roles


def on_devices(function, devices, *args):
    return jax.jit(jax.vmap(function, axis_name="devices", axis_size=devices))(*args)


class Marked(NamedTuple):
    obs: Any
    active: Any


class Counting(ppo.PPO):
    """Its optimizer's state is the number of steps, and each sample has a weight of its own."""

    optimizer = optax.GradientTransformation(None, lambda change, steps, _: (change, steps + 1))


@pytest.mark.parametrize("devices", [1, 16])
def test_minibatches_are_as_many_and_as_large_however_the_samples_lie(devices):
    settings = ppo.Settings(worlds=16, minibatch_size=6, epochs=1)
    algorithm = Counting(roles()[0], settings, (None,) * devices)
    active = np.arange(64) < 30  # the later devices hold none
    samples = jax.tree.map(lambda x: x.reshape(devices, 1, -1, 4), Marked(np.arange(64), active))

    def loss(weights, batch):
        total = weights[batch.obs].sum(where=batch.active)
        return total, total[None]

    def learn(samples):
        return algorithm.descend(KEY, Learner(jnp.zeros(64), 0), samples, loss, ["sum"], 1.0)[0]

    weights, steps = on_devices(learn, devices, samples)
    assert set(steps.tolist()) == {5}
    np.testing.assert_allclose(weights[0], active / 6, rtol=1e-6)


def test_with_a_device_for_each_world_each_still_explores_at_its_own_rate():
    env, params = roles()

    class Still(qmix.QMIX):
        def advance(self, key, worlds, action, params):
            return worlds, Step(0.0 * action, None, None, np.zeros(1, bool), None)

        def statistics(self, steps, active):
            return {}

    keys = {"worlds": 3, "exploration": (0.01, 1), "rollout_steps": 2000, "mixer": "none"}
    algorithm = Still(env, qmix.Settings(**keys, hidden=()), (None,) * 3)
    weights = {"actor": {"params": {"out": {"kernel": np.zeros((1, 2)), "bias": np.zeros(2)}}}}

    def play():
        return algorithm.play(KEY, weights, algorithm.reset(KEY, params), params)[1].action.mean()

    # Half of the random actions are the best one.
    np.testing.assert_allclose(2 * on_devices(play, 3), [0.01, 0.1, 1], rtol=0.5)


@pytest.mark.parametrize("devices", [1, 4, 8])
def test_the_same_worlds_meet_the_snapshot_on_any_number_of_devices(devices):
    class Marking(ppo.PPO):
        def members(self, worlds):
            return jnp.tile(jnp.eye(2, dtype=bool), (len(worlds.active), 1, 1))

        def _draw(self, key, weights, worlds, obs):
            return None, obs, jnp.ones_like(obs)

    algorithm = Marking(roles()[0], ppo.Settings(worlds=8, opponents=0.5), (None,) * devices)
    zeros = jnp.zeros((8 // devices, 2), jnp.int32)
    worlds = Worlds(None, zeros, zeros == 0, None, None)
    sample = ppo.Sample(zeros, zeros == 0, None, zeros, None, None)
    _, played = on_devices(
        lambda: algorithm._with_opponents(KEY, {"opponent": None}, worlds, None, sample), devices
    )
    assert played.action.reshape(8, 2).tolist() == [[0, 1], [0, 0], [1, 0], [0, 0]] * 2
    assert (played.active == (played.action == 0)).all()


def test_the_shipped_self_play_is_accepted_on_64_devices(monkeypatch):
    monkeypatch.setattr(training, "devices_for", lambda worlds: jax.devices()[:1] * 64)
    config = Path(__file__).parents[2] / "configs/train-self-play.toml"
    assert len(TrainJob.create(config).devices) == 64
