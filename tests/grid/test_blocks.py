"""The blocks that a task acts with."""

import collections
import itertools

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import grid
from tests.helpers import DOWN, LEFT, RIGHT, UP, WAIT

HEADINGS = np.array([UP, DOWN, LEFT, RIGHT])


def test_zero_agents_give_empty_results_or_a_named_refusal():
    cells, flags, numbers = np.zeros((0, 2), np.int32), np.zeros(0, bool), np.zeros(0, np.int32)
    assert grid.agent_at(cells, flags, np.ones((2, 2), np.int32), (3, 3)).tolist() == [-1, -1]
    assert grid.beams(np.eye(3, dtype=bool), cells, flags, numbers, flags, 2).hit.shape == (0,)
    struck = grid.blows(jax.random.key(0), cells, flags, numbers, numbers, numbers, (3, 3))
    assert struck.hit.shape == (0,)
    assert grid.stack_windows([np.zeros((0, 3, 3))]).shape == (0, 1, 3, 3)
    with pytest.raises(ValueError, match="at least 1 agent"):
        grid.agent_windows(cells, flags, (3, 3), 1)


def test_agents_strafe_as_they_see_it():
    assert grid.relative_moves(HEADINGS[:, None], np.arange(-1, 6)).tolist() == [
        [WAIT, WAIT, UP, DOWN, LEFT, RIGHT, WAIT],
        [WAIT, WAIT, DOWN, UP, RIGHT, LEFT, WAIT],
        [WAIT, WAIT, LEFT, RIGHT, DOWN, UP, WAIT],
        [WAIT, WAIT, RIGHT, LEFT, UP, DOWN, WAIT],
    ]


def test_the_cells_ahead_and_beside():
    origins = np.zeros((4, 2), np.int32)
    assert grid.cells_ahead(origins, HEADINGS).tolist() == grid.MOVES[1:5].tolist()
    assert grid.cells_ahead(origins[:1], [RIGHT], [2, -1], [1, 0]).tolist() == [[[1, 2], [0, -1]]]


def test_cells_off_the_map_are_no_other_cells():
    plane, cells = (
        np.arange(1, 7).reshape(2, 3),
        np.array([(0, 3), (1, -1), (-1, 0), (2, 0), (1, 2)]),
    )
    assert grid.lookup(plane, cells).tolist() == [0, 0, 0, 0, 6]
    assert grid.lookup(plane, cells, outside=-1).tolist() == [-1, -1, -1, -1, 6]
    everyone = np.ones(5, bool)
    for put in (grid.occupancy, grid.sum_on):
        planes = jax.vmap(lambda cells, put=put: put(cells, everyone, (2, 3)))(
            np.stack([cells] * 2)
        )
        assert planes.tolist() == [[[0, 0, 0], [0, 0, 1]]] * 2
    assert grid.agent_at(cells, everyone, cells, (2, 3)).tolist() == [-1, -1, -1, -1, 4]


def test_agents_on_one_cell_are_counted():
    assert grid.sum_on(np.zeros((300, 2), int), np.ones(300, bool), (1, 1)).tolist() == [[300]]


@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize(
    ("shape", "radius"), [((1, 1), 2), ((5, 7), 0), ((4, 9), 2), ((20, 19), 9)]
)
def test_counts_near_each_cell(shape, radius, is_round):
    marked = np.random.default_rng(0).random(shape) < 0.9
    steps = np.indices(shape)[..., None] - np.argwhere(marked).T[:, None, None]
    near = np.linalg.norm(steps, 2 if is_round else np.inf, axis=0) <= radius
    found = jax.jit(grid.count_near, static_argnums=(1, 2))(marked, radius, is_round)
    np.testing.assert_array_equal(found, near.sum(axis=-1) - marked)


@pytest.mark.parametrize(
    ("shape", "count", "length"), [((1, 1), 1, 1), ((1, 6), 3, 9), ((9, 9), 70, 3)]
)
def test_beams_match_a_walk_along_each(compiled, shape, count, length):
    rng = np.random.default_rng(1)
    walls, (present, firing) = rng.random(shape) < 0.15, rng.random((2, count)) < [[0.6], [0.8]]
    cells, headings = rng.integers(0, shape, (count, 2)), rng.integers(1, 5, count)
    found = compiled(lambda *args: grid.beams(*args, length))(
        walls, cells, present, headings, firing
    )
    hit = np.zeros(count, bool)
    for agent in range(count):
        lit, target = [], -1
        while present[agent] and firing[agent] and len(lit) < length and target < 0:
            cell = cells[agent] + (len(lit) + 1) * grid.MOVES[headings[agent]]
            if (cell < 0).any() or (cell >= shape).any() or walls[*cell]:
                break
            lit.append(cell.tolist())
            there = present & (cells == cell).all(axis=1)
            hit, target = hit | there, there.argmax() if there.any() else -1
        assert np.asarray(found.cells)[agent][np.asarray(found.lit)[agent]].tolist() == lit
        assert np.asarray(found.target)[agent] == target
    np.testing.assert_array_equal(found.hit, hit)


@pytest.mark.parametrize(
    ("shape", "share", "count"),
    [((1, 1), 1, 1), ((3, 3), 0, 2), ((5, 13), 0.2, 40), ((50, 70), 0.5, 99)],
)
def test_free_cells_are_free_distinct_and_given_in_order(compiled, shape, share, count):
    rng = np.random.default_rng(0)
    free, wanted = rng.random(shape) < share, rng.random(count) < 0.7
    cells, found = jax.device_get(compiled(grid.free_cells)(jax.random.key(0), free, wanted))
    np.testing.assert_array_equal(found, wanted & (wanted.cumsum() <= free.sum()))
    assert free[*cells[found].T].all()
    assert len(np.unique(cells[found], axis=0)) == found.sum()
    assert not cells[~found].any()


def test_every_pair_of_free_cells_is_as_likely():
    free = np.isin(np.arange(70), [0, 31, 32, 69]).reshape(7, 10)
    keys = jax.random.split(jax.random.key(0), 12_000)
    cells, _ = jax.jit(jax.vmap(lambda key: grid.free_cells(key, free, np.ones(2, bool))))(keys)
    counts = collections.Counter(map(tuple, (np.asarray(cells) @ (10, 1)).tolist()))
    assert counts.keys() == set(itertools.permutations([0, 31, 32, 69], 2))
    assert 880 < min(counts.values()) < max(counts.values()) < 1120


@pytest.mark.parametrize(
    "text", ["#A B\n.P.#", "\r\n\t#A B  \r\n\t.P.#\r\n\t", "\n  #A.B\n   P #\n\n"]
)
def test_a_text_map_becomes_planes(text):
    planes = jaxsim.text_map(text, fruit="AB", starts="PB")
    assert {name: np.argwhere(plane).tolist() for name, plane in planes.items()} == {
        "walls": [[0, 0], [1, 3]],
        "fruit": [[0, 1], [0, 3]],
        "starts": [[0, 3], [1, 1]],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#.\n.é", r"'é' on cell \(1, 1\) marks no plane"),
        ("##\n#", "row 1 has 1 cells and row 0 has 2"),
        ("##\n\n##", "row 1 has 0 cells"),
        (" \n", "no rows"),
    ],
)
def test_a_bad_text_map_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.text_map(text)
