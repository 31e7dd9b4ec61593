"""The cheapest plan that takes each agent's path from one of two plans.

If an agent takes its second path, so must every agent whose first path that one conflicts with.
The best set of agents under such implications is a closure of greatest weight, and Picard (1976)
showed that a minimum cut finds it. So what two cores gain in different places adds up.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from jaxsim.search.solver.spacetime.cells import cell_col, cell_row

_BOARD_CELLS = 2**19  # the maps of as many time steps are compared at once as fit in this


class Paths(NamedTuple):
    cells: NDArray[np.int32]  # [T + 1, N]
    costs: NDArray[np.int32]  # [N]


def merge(first: Paths, second: Paths) -> Paths:
    length = max(first.costs.max(), second.costs.max()) + 1
    differing = np.flatnonzero((first.cells[:length] != second.cells[:length]).any(axis=0))
    if not len(differing):
        return first
    needs = _conflicts(*(plan.cells[:length].take(differing, axis=1) for plan in (second, first)))
    takes_second = np.zeros(len(first.costs), bool)
    takes_second[differing[_best_closure((first.costs - second.costs)[differing], *needs)]] = True
    return Paths(*(np.where(takes_second, *both) for both in zip(second, first, strict=True)))


def _conflicts(ours: NDArray[np.int32], theirs: NDArray[np.int32]) -> NDArray[np.intp]:
    """[2, C]: the pairs of one of `ours` and one of `theirs`, [T + 1, N] each, that conflict."""
    width = max(cell_col(ours).max(), cell_col(theirs).max()) + 1
    ours, theirs = (cell_row(cells) * width + cell_col(cells) for cells in (ours, theirs))
    area, agents = max(ours.max(), theirs.max()) + 1, np.arange(ours.shape[1], dtype=np.int32)
    steps = min(max(_BOARD_CELLS // area, 1), len(ours))
    board, pairs = np.full((steps + 1) * area, -1, np.int32), []
    for time in range(0, len(ours) - 1, steps):
        times = slice(time, time + steps + 1)
        offsets = area * np.arange(len(ours[times]))[:, None]
        here, there = ours[times] + offsets, theirs[times] + offsets
        board[there] = agents
        met, ahead, behind = board[here[1:]], board[here[1:] - area], board[here[:-1] + area]
        board[there] = -1
        for others in met, np.where(ahead == behind, ahead, -1):
            clashes = np.flatnonzero((others >= 0) & (others != agents))
            pairs.append([clashes % len(agents), others.ravel()[clashes]])
    return np.concatenate(pairs, axis=1)


def _best_closure(gains: NDArray[np.int32], needy: Any, needed: Any) -> NDArray[np.intp]:
    """The set with the greatest sum of `gains` [N] that has `needed[c]` if it has `needy[c]`."""
    count = len(gains)
    source, sink, agents = count, count + 1, np.arange(count)
    needs = csr_array((np.ones(len(needy), bool), (needy, needed)), shape=(count + 2,) * 2)
    ends = np.where(gains > 0, source, agents), np.where(gains > 0, agents, sink)
    uncuttable = np.int32(abs(gains).sum() + 1)
    capacities = csr_array((abs(gains), ends), shape=needs.shape) + needs * uncuttable
    # SciPy's graph routines need indices of 32 bits, and 1.14 does not convert them.
    capacities.indices, capacities.indptr = (
        index.astype(np.int32) for index in (capacities.indices, capacities.indptr)
    )
    residual = capacities - csgraph.maximum_flow(capacities, source, sink).flow
    reached: NDArray[np.intp] = csgraph.breadth_first_order(residual > 0, source)[0]
    return reached[1:]
