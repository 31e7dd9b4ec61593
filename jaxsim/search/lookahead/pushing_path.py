"""One agent's cheapest path through space and time, when it may push others aside at a price.

A path's loss is the time that it wastes: for each step, a step less the progress that it makes.
A loss counts a little less the later it comes. Otherwise no plan would be better than the same
plan a step later, and a crowd could put it off for ever.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxsim.search.lookahead.board import NOBODY, action_between, dawdling, further, met
from jaxsim.search.lookahead.problem import Problem
from jaxsim.search.lookahead.settings import SHUT, STEP, Settings
from jaxsim.search.native import cell_of, col_of, compiled, layer_of, row_of

# After it has arrived, an agent is planned to step off its goal and wait.
_FIDGET = STEP / 3
_NODE = np.dtype(
    [
        ("pose", np.int32),
        ("parent", np.int32),
        ("pushed", np.int32),  # the last agent that the path has paid for
        ("arrived", np.int32),  # 1 once a lifelong agent has been on its goal
        ("loss", np.float64),
        ("cost", np.float64),  # the loss and the prices
    ]
)


class Room(NamedTuple):
    """What every search of a step uses again."""

    nodes: Any  # `_NODE` [M]: time after time
    places: Any  # int32 [2, K, S, S]: where each state may be in `nodes`. It is never cleared.
    noise: Any  # float64 [1024]: from 0 to 1


@compiled
def room_for(rng: Any, problem: Problem, length: int) -> Room:
    places = np.zeros((2, *problem.further.shape[1:]), np.int32)
    return Room(np.empty(length * places.size, _NODE), places, rng.random(1024))


@compiled
def _step_loss(toll: int, change: int, rests: bool, lateness: float, fading: float) -> float:
    """A dear move is not charged in full, or agents would jam rather than be pushed along it."""
    return 0.0 if rests else max(min(toll, STEP) + change, 0) * (1 - fading * lateness)


@compiled
def loss_of(settings: Settings, problem: Problem, agent: int, path: Any) -> float:
    square, corner, goal = problem.further[agent], problem.corners[agent], problem.goals[agent]
    loss, horizon = float(dawdling(problem, agent, path)), len(path) - 1
    for time in range(horizon):
        here, there = path[time], path[time + 1]
        move = problem.moves[layer_of(here), action_between(problem.steps, here, there)]
        toll = problem.tolls[move, row_of(here), col_of(here)]
        change = further(square, corner, there) - further(square, corner, here)
        rests = cell_of(here) == cell_of(there) == goal and not problem.goes_on[agent]
        loss += _step_loss(toll, change, rests, time / horizon, settings.fading)
        if cell_of(there) == goal and problem.goes_on[agent]:
            break
    return float(loss)


@compiled
def pushing_path(
    settings: Settings,
    problem: Problem,
    holders: Any,
    firm: Any,
    room: Room,
    agent: int,
    path: Any,
    price: float,
    most_loss: float,
    salt: int,
) -> float:
    """Fill in `path` [T + 1] from its first pose, and give its loss, or infinity if there is none.

    This is a beam search, one time after another. Agents that are `firm` [N] cannot be pushed, and
    any other at about `price`. Noise, which `salt` picks, varies the prices and breaks ties.
    """
    square, corner, goal = problem.further[agent], problem.corners[agent], problem.goals[agent]
    tolls, steps, moves = problem.tolls, problem.steps, problem.moves
    goes_on = problem.goes_on[agent]
    (nodes, places, noise), horizon, beam = room, len(path) - 1, settings.beam + price
    start = nodes[0]
    start.pose, start.pushed, start.arrived, start.loss, start.cost = path[0], NOBODY, 0, 0, 0
    first, count, limit = 0, 1, np.inf
    for time in range(horizon):
        end, least = count, np.inf
        for index in range(first, end):
            node = nodes[index]
            here = node.pose
            for action in range(steps.shape[1] if node.cost <= limit else 0):
                toll = tolls[moves[layer_of(here), action], row_of(here), col_of(here)]
                if toll >= SHUT or (time == 0 and not problem.allowed[agent, action]):
                    continue
                there, loss, extra = here + steps[layer_of(here), action], 0.0, 0.0
                on_goal = cell_of(there) == goal
                if node.arrived:
                    extra = _FIDGET * (on_goal or there != here)
                else:
                    change = further(square, corner, there) - further(square, corner, here)
                    rests = on_goal and cell_of(here) == goal and not goes_on
                    loss = _step_loss(toll, change, rests, time / horizon, settings.fading)
                if node.loss + loss > most_loss:
                    continue

                pushed = node.pushed
                for other in met(holders, time + 1, here, there):
                    if other != NOBODY and firm[other]:
                        extra = np.inf
                    elif other != NOBODY and other != pushed:
                        extra += price + STEP / 3 * noise[(other + salt) % 1024]
                        pushed = other
                cost = node.cost + loss + extra + noise[(count + action + salt) % 1024] / 20
                if cost == np.inf or cost > least + beam:
                    continue

                arrived, offset = np.int64(node.arrived or (on_goal and goes_on)), there - corner
                state = arrived, layer_of(offset), row_of(offset), col_of(offset)
                place, least = places[state], min(least, cost)
                new = nodes[place]
                if not (end <= place < count and new.pose == there and new.arrived == arrived):
                    new, places[state], count = nodes[count], count, count + 1
                elif new.cost <= cost:
                    continue
                new.pose, new.parent, new.pushed = there, index, pushed
                new.arrived, new.loss, new.cost = arrived, node.loss + loss, cost
        if count == end:
            return np.inf
        first, limit = end, least + beam

    last = index = first + int(np.argmin(nodes[first:count]["cost"]))
    for time in range(horizon, 0, -1):
        path[time], index = nodes[index].pose, nodes[index].parent
    return float(nodes[last].loss)
