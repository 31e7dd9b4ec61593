"""An exact search through the joint states of all agents, for puzzles that have few of them.

A joint state is a number with a digit for each agent. The digit is the agent's node, or one more
than the last node once it has settled on its goal for good. An agent pays for each step until it
settles, which makes the sum of the payments the sum of costs. The search is A*.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from jaxsim.search.native import hot, kept_on_disk, whole
from jaxsim.search.solver.budget import Turn
from jaxsim.search.solver.graph import measure
from jaxsim.search.solver.problem import Problem

_MOST_STATES, _MOST_NUMBERS, _MOST_ENTRIES = 400_000, 2**24, 2**23
_STATES_PER_CALL = 256
_BUCKETS = 256  # more than a bound can rise in one step
_NONE = -1
# The columns of `_Puzzle.options`: the next digit, the cell that is entered, and the payment.
_DIGIT, _ENTERS, _PAYS = range(3)
_BOUND, _ENTRIES, _WAITING = range(3)
_GOING, _FOUND, _EXHAUSTED, _FULL = range(4)


class _Puzzle(NamedTuple):
    """For D digits."""

    options: Any  # int64 [N, D, 6, 3]
    cells: Any  # int64 [N, D]: the cell that is held, or `_NONE`
    distances: Any  # int64 [N, D]
    by_makespan: bool
    paid: Any  # int32 [D^N]: one more than the least that reaches a state, or 0
    parents: Any  # int32 [D^N]
    heads: Any  # int32 [`_BUCKETS`]: by bound, the last entry of a state to expand, or 0
    entries: Any  # int32 [E, 2]: a state, and the entry before it in its bucket
    counts: Any  # int64 [3]
    work: Any  # int64 [2, N + 1]: each agent's digit, and the option that it takes


def is_puzzle(problem: Problem) -> bool:
    agents, cells, layers = len(problem.starts), len(problem.cells.poses), problem.graph.layers
    is_small = agents * math.log2(cells * layers + 1) <= math.log2(_MOST_NUMBERS)
    return is_small and math.perm(cells, agents) * layers**agents <= _MOST_STATES


def search_puzzle(problem: Problem, turn: Turn) -> None:
    """Find the best plan, or prove that there is none, if the turn is long enough."""
    graph, puzzle = problem.graph, _puzzle_of(problem)
    weights = (len(graph.poses) + 1) ** np.arange(len(problem.starts))
    start = graph.nodes(problem.starts, problem.layers if problem.turns else 0) @ weights
    puzzle.counts[:] = (bound := problem.score(problem.distances)[0]), 2, 1
    puzzle.paid[start], puzzle.heads[bound % _BUCKETS], puzzle.entries[1] = 1, 1, (start, 0)
    below = _MOST_NUMBERS**2 if problem.best is None else problem.score(problem.best.costs)[0]
    state = _GOING
    while state == _GOING and turn.seconds_left() > 0:
        state = expand(puzzle, below, _STATES_PER_CALL)
    if state == _FOUND:
        way = [len(puzzle.paid) - 1]
        while way[-1] != start:
            way.append(puzzle.parents[way[-1]])
        problem.offer(_poses_of(problem, np.array(way[::-1])[:, None] // weights))
        turn.on_gain()
    problem.is_searched = state in (_FOUND, _EXHAUSTED)


def _puzzle_of(problem: Problem) -> _Puzzle:
    graph, count = problem.graph, len(problem.starts)
    settled, goals = len(graph.poses), graph.nodes(problem.goals)
    nodes = np.column_stack([np.arange(settled), graph.after])  # [V, 5], the wait first
    options = np.full((count, settled + 1, 6, 3), _NONE)
    cells, distances = np.tile(np.arange(settled + 1) // graph.layers, (count, 1)), []
    for agent, goal in enumerate(goals // graph.layers):
        arrives = nodes // graph.layers == goal
        goes_on = (nodes < settled) & ~(arrives & problem.vanishes)
        own, cells[agent, -1] = options[agent], _NONE if problem.vanishes else goal
        own[:-1, :-1][goes_on] = np.stack([nodes, nodes // graph.layers, nodes * 0 + 1], 2)[goes_on]
        own[:-1, -1][arrives.any(axis=1)] = settled, goal, 1
        own[:-1, -1, _PAYS][arrives[:, 0]] = 0
        own[-1, -1] = settled, cells[agent, -1], 0
        ends, table = goals[agent : agent + 1], np.empty((1, settled), np.uint8)
        distances.append(measure(graph, ends, ends, table, ends.copy()))
    paid, parents = np.zeros((2, (settled + 1) ** count), np.int32)
    queue = np.zeros(_BUCKETS, np.int32), np.empty((_MOST_ENTRIES, 2), np.int32)
    rules = options, cells, np.array(distances, np.int64), problem.by_makespan
    return _Puzzle(*rules, paid, parents, *queue, np.zeros(3, int), np.zeros((2, count + 1), int))


def _poses_of(problem: Problem, numbers: Any) -> Any:
    """[T + 1, N], from `numbers` whose last digits are the agents'."""
    graph = problem.graph
    nodes, goals = numbers % (len(graph.poses) + 1), graph.nodes(problem.goals)
    for last, now in itertools.pairwise(nodes):
        # A robot drives onto its goal, so it keeps its heading.
        now[:] = np.where(now == len(graph.poses), goals + last % graph.layers, now)
    return graph.poses[nodes]


@kept_on_disk
def expand(puzzle: _Puzzle, below: int, count: int) -> int:
    """Expand up to `count` states, of those that may lead to a score under `below`."""
    counts, digits = puzzle.counts, puzzle.work[0]
    agents, base = puzzle.cells.shape
    for _ in range(count):
        while counts[_WAITING] and not puzzle.heads[counts[_BOUND] % _BUCKETS]:
            counts[_BOUND] += 1
        if not counts[_WAITING]:
            return _EXHAUSTED
        entry = puzzle.heads[counts[_BOUND] % _BUCKETS]
        puzzle.heads[counts[_BOUND] % _BUCKETS] = puzzle.entries[entry, 1]
        counts[_WAITING] -= 1
        state = rest = whole(puzzle.entries[entry, 0])
        if state == len(puzzle.paid) - 1:
            return _FOUND
        for agent in range(agents):
            rest, digits[agent] = rest // base, rest % base
        if not _enter_following(puzzle, state, below):
            return _FULL
    return _GOING


@hot
def _enter_following(puzzle: _Puzzle, state: int, below: int) -> bool:
    """Queue each state that one joint move reaches more cheaply than before, if there is room."""
    digits, taken, counts = puzzle.work[0], puzzle.work[1], puzzle.counts
    (agents, base), options = puzzle.cells.shape, puzzle.options
    agent, taken[0] = 0, -1
    while agent >= 0:
        taken[agent] += 1
        if taken[agent] == options.shape[2]:
            agent -= 1
            continue
        option, left = (
            options[agent, digits[agent], taken[agent]],
            puzzle.cells[agent, digits[agent]],
        )
        is_legal = option[_DIGIT] != _NONE
        for other in range(agent if is_legal and option[_ENTERS] != _NONE else 0):
            theirs = options[other, digits[other], taken[other], _ENTERS]
            swaps = theirs == left and option[_ENTERS] == puzzle.cells[other, digits[other]]
            is_legal &= theirs != option[_ENTERS] and not swaps
        if is_legal and agent + 1 < agents:
            taken[agent + 1], agent = -1, agent + 1
        elif is_legal:
            following, paid, to_go = 0, whole(puzzle.paid[state]) + puzzle.by_makespan, 0
            for each in range(agents - 1, -1, -1):
                option = options[each, digits[each], taken[each]]
                following, far = (
                    following * base + option[_DIGIT],
                    puzzle.distances[each, option[_DIGIT]],
                )
                to_go = max(to_go, far) if puzzle.by_makespan else to_go + far
                paid += 0 if puzzle.by_makespan else option[_PAYS]
            bound = max(paid - 1 + to_go, counts[_BOUND])
            if bound < below and not 0 < puzzle.paid[following] <= paid:
                entry = counts[_ENTRIES]
                if entry == len(puzzle.entries):
                    return False
                puzzle.paid[following], puzzle.parents[following] = paid, state
                puzzle.entries[entry, 0] = following
                puzzle.entries[entry, 1] = puzzle.heads[bound % _BUCKETS]
                puzzle.heads[bound % _BUCKETS] = entry
                counts[_ENTRIES] += 1
                counts[_WAITING] += 1
    return True
