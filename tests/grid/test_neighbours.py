import jax
import numpy as np
import pytest

from jaxsim import grid

neighbours = jax.jit(grid.neighbours, static_argnums=(2, 3))


@pytest.mark.parametrize(
    ("size", "count", "radius"), [((1, 1), 1, 1), ((1, 6), 4, 2), ((6, 1), 4, 1), ((5, 7), 20, 3)]
)
def test_each_slot_has_the_agent_on_its_cell(size, count, radius):
    span = range(-radius, radius + 1)
    steps = [
        (down, right) for down in span for right in span if 0 < abs(down) + abs(right) <= radius
    ]
    for seed in range(8):
        rng = np.random.default_rng(seed)
        positions, present = rng.integers(size, size=(count, 2)), rng.random(count) < 0.8
        # Of agents that share a cell, the last stays in the dict.
        on = {tuple(positions[agent]): agent for agent in np.flatnonzero(present)}
        expected = [
            [on.get(tuple(cell + step), -1) if is_there else -1 for step in steps]
            for cell, is_there in zip(positions, present, strict=True)
        ]
        assert neighbours(positions, present, size, radius).tolist() == expected


@pytest.mark.parametrize("radius", [0, 33, 1.5])
def test_a_bad_radius_is_named(radius):
    with pytest.raises(ValueError, match="radius"):
        grid.neighbours(np.zeros((1, 2), int), np.ones(1, bool), (3, 3), radius)
