"""What Lookahead learns from the episode so far: who counts most, and which moves are dear."""

from typing import Any

import numpy as np

from jaxsim.grid.actions import MOVES, NUM_ACTIONS, UP, WAIT, direction_of, opposite
from jaxsim.search.costs.poses import cell_of, col_of, layer_of, row_of
from jaxsim.search.lookahead.problem import Memory, Problem
from jaxsim.search.lookahead.settings import SHUT, Settings

_MOST_DOUBLINGS = 24


def _jams(settings: Settings, problem: Problem, memory: Memory) -> Any:
    """float32 [H, W]: the share of recent steps in which an agent stood still near each cell."""
    jam, is_open = memory.flows[WAIT], problem.tolls < SHUT
    counts = np.maximum(is_open.sum(axis=0, dtype=np.float32), 1)
    for _ in range(settings.jam_radius):
        jam = sum(_ahead(jam, move) * is_open[move] for move in range(NUM_ACTIONS)) / counts
    return jam


def weights_of(
    settings: Settings, problem: Problem, memory: Memory, now: Any, steepness: float
) -> Any:
    """float64 [N]: how much each agent's loss counts.

    If all counted alike, a crowd would settle where no move gains more than it loses. So lifelong
    agents are ranked by nearness. One that leaves a jam outranks one that heads for it. Agents with
    one goal each would then never leave it to let another pass, so they keep their order.
    """
    here, goals = ((row_of(each), col_of(each)) for each in (now, problem.goals))
    jam = settings.jam_distance * _jams(settings, problem, memory)
    order = problem.distances + jam[goals] - jam[here]
    order = np.where(problem.distances > 0, order, np.inf) if problem.lifelong else 0 * order
    movable = np.flatnonzero(problem.movable & ~problem.idle)
    ranked = movable[order[movable].argsort(kind="stable")]
    weights = np.ones(len(now))
    weights[ranked] = np.linspace(1, 0, len(ranked), endpoint=False) ** steepness
    weights[problem.idle] = settings.idle_weight * weights.min()
    # Each grows at a pace of its own, so that two who block each other draw apart.
    paces = 1 + (np.cumsum(problem.movable) % 5 - 2) / 6
    doublings = memory.urgency * paces / settings.doubling
    weights *= 2 ** np.minimum(doublings, _MOST_DOUBLINGS)
    return weights + settings.right_of_way * problem.leaving


def oncoming_flows(memory: Memory) -> Any:
    """float32 [H, W, 5]: the recent net flow against each move, in agents a step."""
    flows = [0 * memory.flows[WAIT]]
    for move in range(UP, NUM_ACTIONS):
        oncoming = _ahead(memory.flows[UP + opposite(direction_of(move))], move)
        flows.append(np.maximum(oncoming - memory.flows[move], 0))
    return np.stack(flows, axis=-1)


def remembered(settings: Settings, problem: Problem, memory: Memory, plan: Any) -> Memory:
    """`memory` after the first step of `plan`."""
    (now, then), agents = plan[:, :2].T, np.arange(len(plan))
    actions = (now[:, None] + problem.steps[layer_of(now)] == then[:, None]).argmax(axis=1)
    made = problem.moves[layer_of(now), actions], row_of(now), col_of(now)
    flows = memory.flows * np.float32(1 - 1 / settings.memory)
    flows[tuple(axis[problem.present] for axis in made)] += 1 / settings.memory

    offsets = then - problem.corners
    change = problem.further[agents, layer_of(offsets), row_of(offsets), col_of(offsets)]
    is_underway = problem.movable & (cell_of(now) != problem.goals) & (problem.distances > 0)
    crowding = (change[is_underway] >= 0).mean() if is_underway.any() else memory.crowding
    afresh = ~is_underway | (problem.goals != memory.goals)
    setback = np.where(afresh, 0, memory.setback) + change
    stalled = np.where(afresh | (setback < 0), 0, memory.stalled + 1)
    gives_way = (stalled > 0) & (stalled % settings.giving_way == 0)
    urgency = np.where(afresh | gives_way, 0, memory.urgency + (stalled > settings.patience))
    return memory._replace(
        time=memory.time + 1,
        flows=flows,
        crowding=memory.crowding + 4 * (crowding - memory.crowding) / settings.memory,
        goals=problem.goals,
        setback=np.maximum(setback, 0),
        stalled=stalled,
        urgency=urgency,
    )


def with_turn_of_pibt(settings: Settings, problem: Problem, memory: Memory) -> Memory:
    """`memory`, with the count of the steps for which PIBT plays brought up to date."""
    total = problem.distances[problem.movable].sum(dtype=np.float32)
    stuck = 0 if total < memory.least_total or memory.pibt_steps else memory.team_stalled + 1
    steps = (
        settings.pibt_spell if stuck >= settings.team_patience else max(memory.pibt_steps - 1, 0)
    )
    least = total if memory.pibt_steps else min(total, memory.least_total)
    return memory._replace(least_total=least, team_stalled=stuck, pibt_steps=steps)


def _ahead(plane: Any, move: int) -> Any:
    """For each cell, the value where `move` leads. It means nothing for a move off the map."""
    return np.roll(plane, -MOVES[move], axis=(0, 1))
