"""Slow, obvious searches."""

import heapq
import itertools
import math

import numpy as np

STRAIGHT = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def free_cells(walls):
    return [tuple(cell) for cell in np.argwhere(~np.asarray(walls, bool)).tolist()]


def distances(walls, goal, diagonal=False):
    """Dijkstra's, as an array with -1 for the cells out of reach."""
    free, found, queue = set(free_cells(walls)), np.full(np.shape(walls), -1.0), [(0, *goal)]
    steps = STRAIGHT + diagonal * list(itertools.product((-1, 1), repeat=2))
    while queue:
        length, row, col = heapq.heappop(queue)
        if found[row, col] < 0:
            found[row, col] = length
            for down, right in steps:
                if {(row + down, col + right), (row + down, col), (row, col + right)} <= free:
                    heapq.heappush(
                        queue, (length + math.hypot(down, right), row + down, col + right)
                    )
    return found


def drawing(*rows):
    return np.array([[letter == "#" for letter in row] for row in rows])


_QUARTER_TURNS = {1: (3, 4), 2: (3, 4), 3: (1, 2), 4: (1, 2)}


def _following(free, cell, heading):
    """The poses after one action. An agent that steps freely has the heading None."""
    steps = STRAIGHT if heading is None else [STRAIGHT[heading - 1]]
    cells = {cell, *((cell[0] + down, cell[1] + right) for down, right in steps)} & free
    return [(to, heading) for to in cells] + [(cell, to) for to in _QUARTER_TURNS.get(heading, ())]


def least_cost(walls, starts, goals, headings, on_goal, objective):
    """Dijkstra's, through all joint states. None if there is no plan.

    An agent is done once it has stopped on its goal for good, or has vanished. Until then it pays
    for each step.
    """
    free, agents, ties = set(free_cells(walls)), range(len(starts)), itertools.count()
    poses = tuple(zip(starts, headings or [None] * len(starts), strict=True))
    queue, seen = [(0, 0, poses, frozenset())], set()
    if starts == goals:
        return 0
    while queue:
        cost, _, poses, done = heapq.heappop(queue)
        if len(done) == len(starts):
            return cost
        if (poses, done) in seen:
            continue
        seen.add((poses, done))
        resting = {agent for agent in agents if poses[agent][0] == goals[agent]}
        for agent in resting if on_goal == "stay" else ():
            heapq.heappush(queue, (cost, next(ties), poses, done | {agent}))
        options = [[pose] if i in done else _following(free, *pose) for i, pose in enumerate(poses)]
        for after in itertools.product(*options):
            there = [i for i in agents if on_goal == "stay" or i not in done]
            moves = [(poses[i][0], after[i][0]) for i in there]
            swaps = any(old != new and (new, old) in moves for old, new in moves)
            if swaps or len({new for _, new in moves}) < len(moves):
                continue
            gone = {i for i in there if on_goal == "vanish" and after[i][0] == goals[i]}
            paid = 1 if objective == "makespan" else len(set(agents) - done - (gone & resting))
            heapq.heappush(queue, (cost + paid, next(ties), after, done | gone))
    return None
