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


def has_plan(walls, starts, goals):
    """By visiting every arrangement of the agents."""
    free = set(free_cells(walls))
    options = {(r, c): {(r, c), *((r + d, c + e) for d, e in STRAIGHT)} & free for r, c in free}
    queue = [tuple(starts)]
    seen = set(queue)
    for cells in queue:
        for after in itertools.product(*map(options.get, cells)):
            moves = {move for move in zip(cells, after, strict=True) if move[0] != move[1]}
            swaps = any(move[::-1] in moves for move in moves)
            if after not in seen and len(set(after)) == len(after) and not swaps:
                seen.add(after)
                queue.append(after)
    return tuple(goals) in seen


def drawing(*rows):
    return np.array([[letter == "#" for letter in row] for row in rows])
