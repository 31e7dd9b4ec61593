"""A first plan, by a search through the configurations of all agents, as in LaCAM (Okumura, 2023).

PIBT proposes the configuration that follows. When one is met again, PIBT is asked again, with
the moves of more and more agents fixed. In the end that tries every joint move, so a search that
runs out of configurations proves that there is no plan.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS
from jaxsim.search.native import below, hot, kept_on_disk, whole
from jaxsim.search.solver.graph import gain
from jaxsim.search.solver.pibt import NOBODY, Crowd, claim, is_open, push

GOING, FOUND, EXHAUSTED, FULL = range(4)
# The columns of `Tree.notes`. The distance is the sum over the agents, less that at the start.
_PARENT, _FIXED, _HASH, _DISTANCE = range(4)
# The entries of `Tree.counts`.
_SIZE, _OPEN, _CURRENT, _LEAST_DISTANCE, STALLED = range(5)


class Tree(NamedTuple):
    """Room for C configurations. The first is the start."""

    nodes: Any  # int32 [C, N]
    orders: Any  # int32 [C, N]: the agents by priority, which is their time away from their goals
    moves: Any  # int8 [C, N]: the moves to fix next, for the first `_FIXED` agents in that order
    notes: Any  # int64 [C, 4]
    slots: Any  # int32 [2 C]: a hash table of the configurations' indices plus one
    open: Any  # int32 [C]: a stack that has all those with moves left to try
    ranks: Any  # int32 [N]: the agents in the order that breaks ties
    counts: Any  # int64 [5]
    vanishes: bool


def tree_bytes(agents: int) -> int:
    """For each configuration."""
    return 9 * agents + 44


def new_tree(room: int, starts: Any, ranks: Any, vanishes: bool) -> Tree:
    nodes, orders = np.empty((2, room, len(starts)), np.int32)
    nodes[0], orders[0] = starts, ranks
    moves, notes = np.zeros(nodes.shape, np.int8), np.zeros((room, 4), np.int64)
    slots, stack = np.zeros(2 * room, np.int32), np.zeros(room, np.int32)
    return Tree(
        nodes, orders, moves, notes, slots, stack, ranks, np.array([1, 1, 0, 0, 0]), vanishes
    )


def way_found(tree: Tree) -> Any:
    """The nodes int32 [T + 1, N] that lead to the newest configuration."""
    way, parents = [tree.counts[_SIZE] - 1], tree.notes[: tree.counts[_SIZE], _PARENT].tolist()
    while way[-1]:
        way.append(parents[way[-1]])
    return tree.nodes[way[::-1]]


@kept_on_disk
def explore(tree: Tree, crowd: Crowd, steps: int, period: int, unrest: int) -> int:
    """Ask PIBT for up to so many `steps`.

    A livelock is a cycle of priorities and choices, so both are disturbed after each `period` of
    steps without progress. For the next quarter of it, agents err with the chance `unrest`.
    """
    counts, agents = tree.counts, len(crowd.goals)
    for _ in range(steps):
        while tree.notes[counts[_CURRENT], _FIXED] > agents:
            if counts[_CURRENT] == tree.open[counts[_OPEN] - 1]:
                counts[_OPEN] -= 1
            if not counts[_OPEN]:
                return EXHAUSTED
            counts[_CURRENT] = tree.open[counts[_OPEN] - 1]
        if counts[_SIZE] == len(tree.nodes):
            return FULL
        counts[STALLED] += 1
        phase = counts[STALLED] % period if counts[STALLED] >= period else period
        is_legal = _propose(tree, crowd, counts[_CURRENT], unrest if 4 * phase < period else 0)
        if is_legal and _enter(tree, crowd, counts[_CURRENT], phase == 0):
            return FOUND
    return GOING


@hot
def _propose(tree: Tree, crowd: Crowd, current: int, unrest: int) -> bool:
    """Fill `crowd.there`, with the next set of fixed moves. False if that set allows no step."""
    order, moves, note = tree.orders[current], tree.moves[current], tree.notes[current]
    for agent in range(len(order)):
        crowd.here[agent] = node = tree.nodes[current, agent]
        # An agent that starts on its goal is there for one more step.
        is_gone = tree.vanishes and current > 0 and node == crowd.goals[agent]
        crowd.there[agent] = node if is_gone else NOBODY
        if not is_gone:
            crowd.holders[node] = agent

    place, is_legal = -1, True
    while is_legal and place + 1 < note[_FIXED]:
        place += 1
        mover, way = whole(order[place]), (moves[place] + note[_HASH] + place) % NUM_ACTIONS
        if crowd.there[mover] != NOBODY:
            is_legal = way == NUM_DIRECTIONS
            continue
        here = crowd.here[mover]
        there = whole(crowd.around[here, way] if way < NUM_DIRECTIONS else here)
        is_legal = is_open(crowd, mover, there)
        if is_legal:
            claim(crowd, mover, there)
    # Count on, as an odometer does. After an illegal move, all sets that begin alike are skipped.
    while place >= 0 and moves[place] == NUM_ACTIONS - 1:
        moves[place], place = 0, place - 1
    if place >= 0:
        moves[place] += 1
    else:
        note[_FIXED] += 1

    for place in range(len(order)):
        mover = whole(order[place])
        if is_legal and crowd.there[mover] == NOBODY:
            is_legal = push(crowd, mover, unrest * (crowd.here[mover] != crowd.goals[mover]))
    for agent in range(len(order)):
        crowd.holders[crowd.here[agent]] = NOBODY
        if crowd.there[agent] != NOBODY:
            crowd.claims[crowd.there[agent]] = NOBODY
    return is_legal


@hot
def _enter(tree: Tree, crowd: Crowd, parent: int, shuffles: bool) -> bool:
    """Go on from the configuration `crowd.there`, and say whether all agents are on their goals."""
    counts, there, goals, code = tree.counts, crowd.there, crowd.goals, 0
    for agent in range(len(there)):
        code = (code + there[agent]) * 0x5851F42D4C957F2D ^ code >> 29
    code = code >> 8 & 2**54 - 1
    slot = code % len(tree.slots)
    while tree.slots[slot]:
        known = tree.slots[slot] - 1
        is_same = tree.notes[known, _HASH] == code
        for agent in range(len(there) if is_same else 0):
            is_same &= tree.nodes[known, agent] == there[agent]
        if is_same:
            counts[_CURRENT] = known
            return False
        slot = (slot + 1) % len(tree.slots)

    new, distance, away = counts[_SIZE], tree.notes[parent, _DISTANCE], 0
    order = tree.orders[new]
    for place in range(len(there)):
        agent = whole(tree.orders[parent, place])
        tree.nodes[new, agent] = there[agent]
        distance -= gain(crowd.tables[agent], whole(crowd.here[agent]), whole(there[agent]))
        order[away] = agent
        away += there[agent] != goals[agent]
    count = away
    for place in range(len(there)):
        if there[tree.ranks[place]] == goals[tree.ranks[place]]:
            order[count], count = tree.ranks[place], count + 1
    if distance < counts[_LEAST_DISTANCE]:
        counts[_LEAST_DISTANCE], counts[STALLED] = distance, 0
    elif shuffles:
        for place in range(away):
            other = below(crowd.seed, place + 1)
            order[place], order[other] = order[other], order[place]
    note = tree.notes[new]
    note[_PARENT], note[_HASH], note[_DISTANCE] = parent, code, distance
    tree.slots[slot], tree.open[counts[_OPEN]], counts[_CURRENT] = new + 1, new, new
    counts[_SIZE] += 1
    counts[_OPEN] += 1
    return away == 0
