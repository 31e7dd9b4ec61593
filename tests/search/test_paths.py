import os
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsim
from jaxsim import distance_fields, shortest_paths
from jaxsim.grid import MOVES, Directions
from tests.search.reference import distances, drawing, free_cells


def random_queries(seed, count, shape=(7, 37)):
    rng = np.random.default_rng(seed)
    walls = rng.random(shape) < 0.3
    return walls, *rng.choice(free_cells(walls), (2, count))


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_fields_and_directions_match_a_search(seed):
    walls, positions, goals = random_queries(seed, 40)
    expected = np.stack([distances(walls, goal) for goal in goals]).astype(np.int32)
    np.testing.assert_array_equal(distance_fields(walls, goals), expected, strict=True)

    closer = jax.jit(lambda w, g, p: Directions.create(w, g).closer(p))(walls, goals, positions)
    bordered = np.pad(expected, ((0, 0), (1, 1), (1, 1)), constant_values=-1)
    here, *ahead = (bordered[np.arange(40), *(positions + 1 + step).T] for step in MOVES[:5])
    bits = sum(((there >= 0) & (there < here)) << bit for bit, there in enumerate(ahead))
    np.testing.assert_array_equal(closer, bits)


@pytest.mark.parametrize("diagonal", [False, True])
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_paths_are_legal_and_shortest(diagonal, seed):
    walls, starts, goals = random_queries(seed, 30)
    found = shortest_paths(walls, starts, goals, diagonal, paths=True)
    for start, goal, length, reachable, path in zip(starts, goals, *found, strict=True):
        assert length == pytest.approx(distances(walls, goal, diagonal)[*start], abs=1e-9)
        assert reachable == (length >= 0) == (len(path) > 0)
        if reachable:
            assert (path[[0, -1]] == [start, goal]).all()
            steps = np.diff(path, axis=0)
            assert abs(steps).max(initial=0) <= 1
            assert np.hypot(*steps.T).sum() == pytest.approx(length)
            assert not (walls[path[1:, 0], path[:-1, 1]] | walls[path[:-1, 0], path[1:, 1]]).any()


def test_more_goals_than_one_chunk_holds():
    cells = np.indices((25, 25)).reshape(2, -1).T
    apart = abs(cells[:, None] - cells).sum(axis=2)
    walls = np.zeros((25, 25), bool)
    np.testing.assert_array_equal(distance_fields(walls, cells).reshape(625, 625), apart)
    np.testing.assert_array_equal(shortest_paths(walls, 0 * cells, cells).lengths, apart[0])


def test_no_queries_and_no_way():
    walls = drawing(".#", "#.")
    assert distance_fields(walls, []).shape == (0, 2, 2)
    assert shortest_paths(walls, [], [], paths=True).paths == []
    found = shortest_paths(walls, [(0, 0)] * 2, [(1, 1), (0, 0)], diagonal=True, paths=True)
    assert (found.lengths.tolist(), found.reachable.tolist()) == ([-1, 0], [False, True])
    assert [path.tolist() for path in found.paths] == [[], [[0, 0]]]


def test_a_path_past_the_diagonal_limit_is_not_called_unreachable(monkeypatch):
    monkeypatch.setattr(
        "jaxsim.search.distances.octile.costs_from",
        lambda sweeps, nodes, goals, line: np.full((len(nodes), len(goals)), 2**31 - 1),
    )
    with pytest.raises(ValueError, match="query 0 is longer than 33,460"):
        shortest_paths(drawing(".."), [(0, 0)], [(0, 1)], diagonal=True)


def test_bad_queries():
    walls = drawing("..#")
    with pytest.raises(ValueError, match=r"goal 1 at \(0, 2\) is on a wall"):
        distance_fields(walls, [(0, 0), (0, 2)])
    with pytest.raises(ValueError, match="start 0 .* off the map"):
        shortest_paths(walls, [(-1, 0)], [(0, 0)])
    with pytest.raises(ValueError, match="1 starts but 2 goals"):
        shortest_paths(walls, [(0, 0)], [(0, 0)] * 2)
    with pytest.raises(ValueError, match="cannot be traced"):
        jax.jit(distance_fields)(walls, np.zeros((1, 2), int))
    with pytest.raises(ValueError, match="GiB"):
        distance_fields(np.zeros((2048, 2048), bool), np.zeros((10**6, 2), int))


@pytest.mark.skipif("JAXSIM_MOVINGAI" not in os.environ, reason="JAXSIM_MOVINGAI names no folder")
def test_diagonal_lengths_are_those_of_the_benchmark():
    maps = {path.name: path for path in Path(os.environ["JAXSIM_MOVINGAI"]).rglob("*.map")}
    path = min(Path(os.environ["JAXSIM_MOVINGAI"]).rglob("*.scen"))  # each map would compile anew
    starts, goals, lengths = (column[-16:] for column in jaxsim.load_queries(path))
    walls = jaxsim.load_map(maps[Path(path.read_text().splitlines()[1].split()[1]).name])
    found = shortest_paths(walls, starts, goals, diagonal=True).lengths
    np.testing.assert_allclose(found, lengths, atol=1e-3)
