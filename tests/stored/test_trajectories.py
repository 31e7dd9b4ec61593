"""A task's id stands for its behaviour. If a digest changes, the change needs a new `-vN`."""

import hashlib

import jax
import numpy as np
import pytest

import jaxsim

DIGESTS = {
    "Delivery-v0": "2e4196da9e6a2274",
    "Pathfinding-v0": "e5df2d1e56ae7bb9",
    "Fleet-v0": "bd441d3ef16a2f49",
    "Landmarks-v0": "5254245d13a091ea",
    "Foraging-v0": "22636cfd792aa0b6",
    "Tag-v0": "0668dda580e3fed2",
}


def digest(id):
    env, params = jaxsim.make(id, size=10, num_agents=6, view_radius=2, max_steps=12)
    _, kept = jaxsim.rollout(
        jax.random.key(0),
        jaxsim.Batch(env, 8),
        "random",
        params,
        num_steps=32,
        keep=lambda state, ts: (state.positions, ts.obs, ts.outcome, ts.done, ts.reward),
    )
    thousandths = [np.rint(1000 * np.asarray(array, float)).astype("<i8") for array in kept]
    return hashlib.sha256(b"".join(map(np.ndarray.tobytes, thousandths))).hexdigest()[:16]


@pytest.mark.parametrize("id", DIGESTS)
def test_a_key_gives_the_same_episodes(id):
    assert digest(id) == DIGESTS[id]
