"""What both kinds of attempt share, compiled by Numba.

Holders are int32 [T + 1, H, W]: the agent that is on each cell at each time, or `NOBODY`.
"""

from typing import Any

import numpy as np

from jaxsim.search.lookahead.problem import Problem
from jaxsim.search.lookahead.settings import STEP
from jaxsim.search.native import cell_of, col_of, compiled, layer_of, row_of

NOBODY = -1
# The loss of a path that begins with a wait which is not allowed. It outweighs a short detour.
_DAWDLING = 10 * STEP


@compiled
def holders_of(problem: Problem, plan: Any) -> Any:
    holders = np.full((plan.shape[1], *problem.tolls.shape[1:]), NOBODY, np.int32)
    for agent in np.flatnonzero(problem.present):
        holders[0, row_of(plan[agent, 0]), col_of(plan[agent, 0])] = agent
        hold(holders, plan[agent], agent)
    return holders


@compiled
def hold(holders: Any, path: Any, holder: int) -> None:
    """Give `holder` the cells of `path` [T + 1], after the first."""
    for time in range(1, len(path)):
        holders[time, row_of(path[time]), col_of(path[time])] = holder


@compiled
def met(holders: Any, time: int, here: int, there: int) -> tuple[Any, Any]:
    """For a step that ends at `time`: who is on its cell then, and who would swap with it."""
    row, col = row_of(there), col_of(there)
    coming = holders[time, row_of(here), col_of(here)]
    swaps = cell_of(here) != cell_of(there) and holders[time - 1, row, col] == coming
    return np.int64(holders[time, row, col]), np.int64(coming if swaps else NOBODY)


@compiled
def further(square: Any, corner: int, pose: int) -> Any:
    """An entry of one agent's `Problem.further`."""
    offset = pose - corner
    return np.int64(square[layer_of(offset), row_of(offset), col_of(offset)])


@compiled
def action_between(steps: Any, here: int, there: int) -> int:
    for action in range(steps.shape[1]):
        if here + steps[layer_of(here), action] == there:
            return action
    return 0


@compiled
def dawdling(problem: Problem, agent: int, path: Any) -> int:
    """What `path` loses by its first action. A plan that was carried on may wait in any case."""
    return _DAWDLING * (not problem.allowed[agent, action_between(problem.steps, path[0], path[1])])
