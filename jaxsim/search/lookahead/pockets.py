"""Pockets: the parts of a floor that have one way in and out, which is one cell wide.

Agents who enter a pocket are near their goals, and those who leave it are not. If nearness alone
ranked them, it would fill up for good.

A depth-first search numbers the cells so that each pocket is a range of numbers. Pockets can lie
in each other, and the smallest is the last cell of a dead end.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxsim.search.costs.poses import col_of, row_of
from jaxsim.search.native import kept_on_disk

_NONE = -1


class Pockets(NamedTuple):
    numbers: Any  # int64 [H, W], for the M cells that agents can reach
    sizes: Any  # int64 [M]: that of the pocket which begins at each number, or 0

    @classmethod
    def find(cls, is_free: Any, poses: Any) -> "Pockets":
        """Those among the cells that are `is_free` [H, W], for agents with `poses` [N]."""
        framed = np.pad(is_free, 1)
        starts = np.ravel_multi_index((row_of(poses) + 1, col_of(poses) + 1), framed.shape)
        numbers, sizes = _search(framed.ravel(), framed.shape[1], starts)
        # From inside a pocket, the rest of the floor looks like one. So start again out there.
        for outside in np.flatnonzero(2 * sizes > len(sizes))[-1:]:
            starts = np.append(np.flatnonzero(numbers == outside), starts)
            numbers, sizes = _search(framed.ravel(), framed.shape[1], starts)
        return cls(numbers.reshape(framed.shape)[1:-1, 1:-1], sizes)

    def pressures(self, poses: Any) -> Any:
        """float64 [H, W]: the sum, over a cell's pockets, of how packed each is, from 0 to 1.

        With all agents at `poses` [N], a pocket has 0 if it has its share of the empty cells, and 1
        if it has none.
        """
        count, firsts = len(self.sizes), np.flatnonzero(self.sizes)
        ends = firsts + self.sizes[firsts]
        taken = np.sort(self._at(poses))
        empty = ends - firsts - (taken.searchsorted(ends) - taken.searchsorted(firsts))
        packed = np.maximum(1 - empty / (ends - firsts) * count / max(count - len(poses), 1), 0)
        changes = np.bincount(np.append(firsts, ends), np.append(packed, -packed), count + 1)
        return np.cumsum(changes)[self.numbers]

    def leaving(self, poses: Any, goals: Any, most_cells: int) -> Any:
        """bool [N]: who is in a pocket of at most `most_cells` that does not hold its goal."""
        here, goal = self._at(poses), self._at(goals)
        firsts = np.maximum(here - np.arange(most_cells)[:, None], 0)
        ends = firsts + np.where(self.sizes[firsts] <= most_cells, self.sizes[firsts], 0)
        return ((here < ends) & ((goal < firsts) | (goal >= ends))).any(axis=0)

    def _at(self, poses: Any) -> Any:
        return self.numbers[row_of(poses), col_of(poses)]


@kept_on_disk
def _search(is_free: Any, width: int, starts: Any) -> tuple[Any, Any]:
    """Tarjan's search for bridges, in flat cells that are framed by walls."""
    numbers, parents = np.full(len(is_free), _NONE), np.full(len(is_free), _NONE)
    lowest, sizes = np.zeros_like(numbers), np.zeros_like(numbers)
    count = 0
    for start in starts:
        cell = start if numbers[start] == _NONE else _NONE
        while cell != _NONE:
            if numbers[cell] == _NONE:
                numbers[cell], lowest[cell], count = count, count, count + 1
            for other in (cell - 1, cell + 1, cell - width, cell + width):
                if numbers[other] == _NONE and is_free[other]:
                    parents[other], cell = cell, other
                    break
                if numbers[other] != _NONE and other != parents[cell]:
                    lowest[cell] = min(lowest[cell], lowest[other])
            else:
                # Nothing that was found from here leads back to an earlier cell.
                if lowest[cell] == numbers[cell] and cell != start:
                    sizes[numbers[cell]] = count - numbers[cell]
                cell = parents[cell]
    return numbers, sizes[:count]
