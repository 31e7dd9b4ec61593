import functools

import jax
import numpy as np
import pytest

from jaxsim.bits import bitmaps
from jaxsim.search.solver.spacetime import cells, reservations
from jaxsim.search.solver.spacetime.waves import Query, blank_waves, quickest_path
from jaxsim.xla.scalars import as_one_kernel
from tests.search.reference import earliest_arrival, free_cells, is_clear, options_of

LENGTH, OTHERS = 96, 24


def wanderers(rng, walls, starts, steps):
    """Paths [LENGTH] that avoid each other, and stand still after `steps`."""
    options, paths = options_of(walls), [[start] for start in starts]
    for time in range(1, LENGTH):
        held = {path[-1] for path in paths}
        for path in paths:
            choices = sorted(options[path[-1]] - held) if time <= steps else []
            path.append(choices[rng.integers(len(choices))] if choices else path[-1])
            held.add(path[-1])
    return paths


def search(walls, others, query):
    free = bitmaps.pack(~walls)
    planes = reservations.reserve_all(free, others, OTHERS)
    return quickest_path(free, planes, blank_waves(free, LENGTH), query)[:3]


def find(walls, others, guide, deadline, seed, run=jax.jit(search)):  # noqa: B008
    query = Query(cells.from_positions(np.int32(guide)), *np.int32([0, deadline, LENGTH - 1, seed]))
    found, arrival, path = run(walls, cells.from_positions(np.int32(others)).T, query)
    return (
        (int(arrival), list(map(tuple, cells.to_positions(path).tolist())))
        if found
        else (None, None)
    )


@pytest.mark.parametrize("shape", [(9, 9), (3, 40)])
def test_it_finds_what_a_search_of_all_cells_and_times_finds(shape):
    rng, arrivals = np.random.default_rng(0), []
    for seed in range(40):
        walls = rng.random(shape) < 0.1
        start, goal, *starts = map(tuple, rng.permutation(free_cells(walls))[: OTHERS + 2].tolist())
        others, deadline = wanderers(rng, walls, starts, seed), int(rng.choice([30, LENGTH - 1]))
        arrival, path = find(walls, others, [start] + [goal] * (LENGTH - 1), deadline, seed)
        assert arrival == earliest_arrival(walls, others, start, goal, deadline)
        if path:
            assert (path[0], set(path[arrival:])) == (start, {goal})
            assert is_clear(walls, others, path)
        arrivals.append(arrival)
    assert None in arrivals
    assert len(set(arrivals)) > 5


def test_windows_follow_the_guide_over_a_large_map():
    """The guide makes a needless detour, and crosses words and rows that lie outside a window."""
    rng, walls = np.random.default_rng(0), np.zeros((80, 130), bool)
    guide = [
        (60 - min(t, 30) + max(t - 85, 0), 40 + min(max(t - 30, 0), 55)) for t in range(LENGTH)
    ]
    starts = [(34 + 2 * (n % 4), 44 + 2 * n) for n in range(OTHERS)]
    one_kernel = jax.jit(functools.partial(as_one_kernel, search))
    for seed in range(3):
        others = wanderers(rng, walls, starts, 10)
        arrival, path = find(walls, others, guide, LENGTH - 1, seed, one_kernel)
        assert (arrival, path) == find(walls, others, guide, LENGTH - 1, seed)
        assert abs(np.subtract(guide[0], guide[-1])).sum() <= arrival < 90
        assert (path[0], path[-1]) == (guide[0], guide[-1])
        assert is_clear(walls, others, path)
