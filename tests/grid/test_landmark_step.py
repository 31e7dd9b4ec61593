import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxsim import landmark_step


def as_lists(result):
    return [array.tolist() for array in result]


def test_three_runners():
    result = landmark_step(
        [[1, 1], [-1, 1], [0, 1]], [[1, 1], [1, 2], [0, 2]], [0, 5], [[2, 2], [3, 3]]
    )
    assert as_lists(result) == [[[2, 2], [0, 3], [0, 3]], [0, 0, 0], [0, -1, -1]]


def test_each_side_and_a_corner_cost_once():
    actions = [(-9, 0), (9, 0), (0, -9), (0, 9), (9, -9)]
    positions, reward, hit = as_lists(landmark_step(actions, [(2, 3)] * 5, (0, 5), []))
    assert positions == [[0, 3], [5, 3], [2, 0], [2, 5], [5, 0]]
    assert (reward, hit) == ([-0.5] * 5, [-1] * 5)


@pytest.mark.parametrize("count", [1, 8, 9, 300])
@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), scale=st.sampled_from([1, 2**16, 2**25]))
def test_hits_match_a_search(count, seed, scale):
    rng = np.random.default_rng(seed)
    actions, starts = rng.integers(-8, 9, (2, 3, 50, 2)) * scale
    landmarks = rng.integers(-8, 9, (count, 2)) * scale
    low, high = np.array([-7, -2]) * scale, 6 * scale
    positions, reward, hit = landmark_step(
        actions, starts, (low, high), landmarks, boundary_reward=2
    )
    expected = np.clip(starts + actions, low, high)
    on = (expected[..., None, :] == landmarks).all(axis=-1)
    np.testing.assert_array_equal(positions, expected)
    np.testing.assert_array_equal(reward, 2 * (expected != starts + actions).any(axis=-1))
    np.testing.assert_array_equal(hit, np.where(on.any(axis=-1), on.argmax(axis=-1), -1))


@pytest.mark.parametrize("spacing", [1, 2**20])
def test_very_many_landmarks_are_all_found(spacing):
    points = np.indices((400, 400)).reshape(2, -1).T * spacing
    assert landmark_step(0 * points, points, (0, 2**29), points)[2].tolist() == list(range(160_000))


def test_it_runs_under_jit_and_vmap_and_leaks_no_tracer():
    def step(high, position):
        return landmark_step([3, 3], position, (0, high), [[4, 4]], boundary_reward=-7.0)

    result = jax.jit(jax.vmap(step))(jnp.array([4, 9]), jnp.array([[2, 2], [2, 2]]))
    assert as_lists(result) == [[[4, 4], [5, 5]], [-7, 0], [0, -1]]
    assert as_lists(jax.jit(lambda: step(3, [1, 1]))()) == as_lists(step(3, [1, 1]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [[0.5, 0]]}, "actions must be integers"),
        ({"positions": np.zeros((1, 2))}, "positions must be integers"),
        ({"boundary": (0.0, 5.0)}, "boundary must be integers"),
        ({"boundary": (5, 0)}, "above its high"),
        ({"boundary": 5}, r"\(low, high\)"),
        ({"landmarks": [1, 2]}, r"shape \[L, 2\]"),
        ({"landmarks": [[2**40, 0]]}, "within"),
        ({"actions": [[0, 0], [0, 0]]}, "one shape"),
        ({"actions": [[0, 0], [0]]}, "ragged"),
    ],
)
def test_bad_input(change, message):
    good = {"actions": [[0, 1]], "positions": [[0, 0]], "boundary": (0, 5), "landmarks": []}
    with pytest.raises(ValueError, match=message):
        landmark_step(**good | change)
