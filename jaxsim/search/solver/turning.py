"""A plan for robots that turn, from one for agents that step freely.

A turn on the spot is in nobody's way. So the robots can make the same moves, each as soon as it
faces the right way and the cell's last visitor has left.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.search.native import kept_on_disk
from jaxsim.search.solver.problem import Problem


def with_turns(problem: Problem, way: NDArray[np.int32]) -> NDArray[np.int32]:
    """Poses [T' + 1, N], from the cells' nodes [T + 1, N]."""
    cells = problem.cells
    exits = cells.nodes(problem.goals) if problem.vanishes else np.full_like(way[0], -1)
    arrivals, facing = times_of_moves(cells.after, way, np.array(problem.layers), exits)
    steps, robots = np.nonzero(arrivals)
    times, new, old = arrivals[steps, robots], facing[steps, robots], facing[steps - 1, robots]
    marks = np.full((max(arrivals.max(), 1) + 1, way.shape[1]), -1, np.int32)
    marks[0], origins = problem.first_poses, cells.poses[way[steps - 1, robots]]
    for ahead, turns, layers in (2, new == old ^ 1, new ^ 2), (1, new != old, new):
        marks[times[turns] - ahead, robots[turns]] = (origins + layers)[turns]
    marks[times, robots] = cells.poses[way[steps, robots]] + new
    latest = np.maximum.accumulate((marks >= 0) * np.arange(len(marks), dtype=np.int32)[:, None])
    return np.take_along_axis(marks, latest, axis=0)


@kept_on_disk
def times_of_moves(around: Any, way: Any, layers: Any, exits: Any) -> Any:
    """For each step of `way` [T + 1, N]: when it ends, or 0 for a wait; and the direction then.

    A robot vanishes on its node in `exits` [N].
    """
    arrivals, facing = np.zeros(way.shape, np.int32), np.empty(way.shape, np.int32)
    ready, free_from = np.zeros(way.shape[1], np.int32), np.zeros(len(around), np.int32)
    for robot in range(len(layers)):
        facing[0, robot], free_from[way[0, robot]] = (
            layers[robot],
            2 * (way[0, robot] == exits[robot]),
        )
    for step in range(1, len(way)):
        here, there, ends = way[step - 1], way[step], arrivals[step]
        for robot in range(len(layers)):
            new = old = facing[step - 1, robot]
            if here[robot] != there[robot]:
                while around[here[robot], new] != there[robot]:
                    new = (new + 1) % 4
                ends[robot] = ready[robot] + 1 + (new != old) + (new == old ^ 1)
            facing[step, robot] = new
        is_settled = False
        while not is_settled:  # a robot that follows another cannot move before it
            is_settled = True
            for robot in range(len(layers)):
                if ends[robot]:
                    ready[robot] = ends[robot] = max(ends[robot], free_from[there[robot]])
                    is_settled &= free_from[here[robot]] >= ends[robot]
                    free_from[here[robot]] = max(free_from[here[robot]], ends[robot])
        for robot in range(len(layers)):
            if ends[robot] and there[robot] == exits[robot]:
                free_from[there[robot]] = ends[robot] + 1
    return arrivals, facing
