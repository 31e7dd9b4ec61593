"""The first plan: each core searches through configurations, and begins again when it stalls."""

from typing import Any

import numpy as np

from jaxsim.runtime.devices import num_cores
from jaxsim.runtime.memory import host_memory
from jaxsim.search.native import new_seed
from jaxsim.search.solver import configurations as search
from jaxsim.search.solver.budget import Turn
from jaxsim.search.solver.pibt import CHANCES, new_crowd
from jaxsim.search.solver.problem import Problem
from jaxsim.search.solver.turning import with_turns

_AGENT_STEPS_PER_CALL = 2**16  # between two looks at the clock
# The steps without progress after which a run is given up. They grow with each run, so in the end
# a run is long enough to try everything.
_PATIENCE, _GROWTH, _MOST_GROWTHS = 1024, 1.25, 100
_ROOM_OVER_PATIENCE = 16
_PERIODS, _UNRESTS = (32, 64, 128), (CHANCES // 8, CHANCES // 2)  # each run draws one of each
_MEMORY_SHARE = 8


def find_first_plan(problem: Problem, turn: Turn, only_once: bool) -> None:
    """With `only_once`, each core makes one run."""
    if (tables := problem.tables_for(False, turn)) is None:
        return

    def make_runs(rng: np.random.Generator) -> Any:
        while True:
            way = _run(problem, turn, tables, rng, ended)
            problem.iterations += 1
            if way is not None or problem.is_searched:
                ended.append(True)
            if ended or only_once or problem.is_finished or turn.seconds_left() <= 0:
                return way

    ended: list[bool] = []
    for way in list(turn.map(make_runs, problem.rng.spawn(turn.searchers))):
        if way is not None:
            problem.offer(with_turns(problem, way) if problem.turns else problem.cells.poses[way])
            turn.on_gain()


def _run(
    problem: Problem, turn: Turn, tables: Any, rng: np.random.Generator, ended: list[bool]
) -> Any:
    """The nodes [T + 1, N] of a plan, or None. Each run may take longer than those before."""
    cells, count, distances = problem.cells, len(problem.starts), np.asarray(problem.distances)
    patience = int(_PATIENCE * _GROWTH ** min(problem.iterations, _MOST_GROWTHS))
    trees = num_cores() if problem.budget.is_timed else 1  # of this scenario, or of its stack
    most = host_memory() // _MEMORY_SHARE // trees // search.tree_bytes(count)
    room = max(min(_ROOM_OVER_PATIENCE * (patience + int(distances.max())), most), 2)
    # Agents with far to go come first. That measured a tenth cheaper than the reverse.
    urgency = distances + rng.random(count) * 2 ** rng.uniform(0, 4)
    ranks = np.argsort(-urgency).astype(np.int32)
    tree = search.new_tree(room, cells.nodes(problem.starts), ranks, problem.vanishes)
    crowd = new_crowd(cells.after, tables, cells.nodes(problem.goals), new_seed(rng))
    steps, state = min(1 + _AGENT_STEPS_PER_CALL // count, patience), search.GOING
    stirring = int(rng.choice(_PERIODS)), int(rng.choice(_UNRESTS))
    while state == search.GOING and tree.counts[search.STALLED] < patience:
        if ended or turn.seconds_left() <= 0:
            break
        state = search.explore(tree, crowd, steps, *stirring)
    problem.is_searched |= state == search.EXHAUSTED
    return search.way_found(tree) if state == search.FOUND else None
