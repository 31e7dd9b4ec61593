import jax
import numpy as np

from jaxsim import grid
from jaxsim.bits.random import Stream, distinct_ranks, seed_of
from jaxsim.scenarios import spaced_cells
from tests import reference
from tests.helpers import key

RNG = np.random.default_rng(0)
SHAPE = (6, 11)
POSITIONS, VALUES = RNG.integers(0, SHAPE, (40, 2), np.int32), RNG.integers(1, 9, 40, np.int32)


def test_sums_reach_no_further_than_their_steps():
    steps = [(0, 0), (0, 2), (-1, -2)]
    sums = jax.jit(lambda: grid.sum_near(POSITIONS, VALUES, SHAPE, steps))()
    apart = POSITIONS - POSITIONS[:, None]
    assert sums.tolist() == sum((apart == step).all(axis=2) @ VALUES for step in steps).tolist()


def test_windows_of_numbers():
    plane, present = RNG.integers(1, 255, SHAPE, np.uint8), VALUES > 2
    windows = jax.jit(grid.plane_windows, static_argnums=3)(plane, POSITIONS, present, 3)
    expected = np.array([reference.window(plane, cell, 3) for cell in POSITIONS])
    np.testing.assert_array_equal(windows, expected * present[:, None, None], strict=True)


def test_spaced_cells_are_those_taken_one_at_a_time():
    """With room for all 7 and without."""
    draw = jax.jit(spaced_cells, static_argnums=2)
    counts = set()
    for seed in range(40):
        allowed = RNG.random(SHAPE) < seed / 40
        turns = np.reshape(distinct_ranks(seed_of(key(seed), Stream.SPACING), 6 * 13), (6, 13))
        taken = []
        for row, col in sorted(np.argwhere(allowed).tolist(), key=lambda cell: turns[*cell]):
            if all(abs(row - r) + abs(col - c) > 2 for r, c in taken):
                taken.append([row, col])
        cells, found = jax.device_get(draw(key(seed), allowed, 7))
        assert cells[found].tolist() == taken[:7]
        counts.add(len(taken))
    assert min(counts) == 0 < 7 < max(counts)


def test_gradients_pass_through_planes_of_floats():
    cells, present = np.array([(0, 0), (0, 1), (0, 1)], np.int32), np.array([True, True, False])

    def gradient(function, like):
        return jax.jit(jax.vmap(jax.grad(lambda x: function(x).sum())))(like[None])[0].tolist()

    plane, values = np.ones((1, 3), np.float32), np.array([1, 2, 3], np.float32)
    assert gradient(lambda x: grid.lookup(x, cells), plane) == [[1, 2, 0]]
    assert gradient(lambda x: grid.plane_windows(x, cells, present, 1), plane) == [[2, 2, 1]]
    assert gradient(lambda x: grid.sum_near(cells, x, (1, 3), grid.MOVES[1:5]), values) == [2, 1, 1]
    assert gradient(lambda x: grid.occupancy(cells, x, (1, 3)), values) == [1, 0, 1]
