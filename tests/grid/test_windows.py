import jax
import numpy as np
import pytest

from jaxsim import grid
from tests import reference


@pytest.mark.parametrize(
    ("shape", "radius"),
    [
        ((1, 1), 0),
        ((1, 2), 5),
        ((9, 1), 1),
        ((4, 9), 2),
        ((7, 16), 3),
        ((5, 33), 4),
        ((12, 23), 17),
    ],
)
def test_windows_match_the_reference(shape, radius):
    @jax.jit
    def windows(plane, cells, goals, present):
        return grid.stack_windows(
            [
                grid.WindowTable.create(plane, radius, outside=True).read(cells, present),
                grid.WindowTable.create(plane, radius).read(cells, present),
                grid.agent_windows(cells, present, shape, radius),
                grid.goal_windows(cells, goals, present, radius),
            ]
        )

    rng = np.random.default_rng(0)
    for _ in range(4):
        plane, present = rng.random(shape) < 0.4, rng.random(40) < 0.8
        cells, goals = rng.integers(0, shape, (2, 40, 2))  # some cells repeat
        crowd = reference.plane_of(cells[present], shape)
        expected = [
            [
                reference.window(plane, cell, radius, outside=1),
                reference.window(plane, cell, radius),
                reference.window(crowd, cell, radius),
                reference.goal_window(cell, goal, radius),
            ]
            for cell, goal in zip(cells, goals, strict=True)
        ]
        expected = np.array(expected) * present[:, None, None, None]
        np.testing.assert_array_equal(windows(plane, cells, goals, present), expected, strict=True)


def test_a_full_map_of_distinct_agents():
    cells, present = np.array(list(np.ndindex(13, 19))), np.ones(13 * 19, bool)
    expected = [reference.window(np.ones((13, 19)), cell, 5) for cell in cells]
    seen = grid.agent_windows(cells, present, (13, 19), 5, distinct=True)
    np.testing.assert_array_equal(seen, expected)
