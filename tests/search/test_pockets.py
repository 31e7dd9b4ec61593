import numpy as np
import pytest

from jaxsim.search.costs.poses import pack
from jaxsim.search.lookahead.pockets import Pockets
from tests.search.reference import drawing


def beside(cell, cells):
    row, col = cell
    return {(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)} & cells


def region(start, cells, cut=()):
    found, queue = {start}, [start]
    for cell in queue:
        new = {other for other in beside(cell, cells) - found if {cell, other} != cut}
        found |= new
        queue += new
    return frozenset(found)


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (5, 6), (8, 8)])
def test_pockets_are_the_smaller_parts_that_are_cut_off_by_closing_one_move(size):
    rng = np.random.default_rng(0)
    for _ in range(30):
        is_free, start = rng.random(size) < 0.7, tuple(rng.integers(size).tolist())
        is_free[start] = True
        cells = region(start, set(map(tuple, np.argwhere(is_free).tolist())))
        sides = {region(a, cells, {a, b}) for a in cells for b in beside(a, cells)}

        numbers, sizes = Pockets.find(is_free, pack(*np.array([start]).T))
        found = {
            frozenset(cell for cell in cells if 0 <= numbers[cell] - first < sizes[first])
            for first in np.flatnonzero(sizes)
        }
        assert {side for side in sides if 2 * len(side) < len(cells)} <= found
        assert found <= {side for side in sides if 2 * len(side) <= len(cells)}


def test_pressure_adds_up_along_a_packed_dead_end_and_those_with_goals_outside_are_leaving():
    is_free = ~np.asarray(drawing("......", "...###", "....##"))
    now = pack(*np.array([(0, 5), (0, 4), (1, 1), (0, 3)]).T)
    goals = pack(*np.array([(0, 3), (0, 5), (2, 3), (1, 0)]).T)
    pockets = Pockets.find(is_free, now)

    pressures = pockets.pressures(now)
    assert pressures[0].tolist() == [0, 0, 0, 1, 2, 3]
    assert pressures[2, 3] == 0
    assert pockets.leaving(now, goals, 3).tolist() == [True, False, False, True]
    assert pockets.leaving(now, goals, 1).tolist() == [True, False, False, False]
