"""From a map and a seed to starts and goals, with the random draws that POGEMA 1.4.0 makes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.inputs.values import INT32_MAX
from jaxsim.pogema.maps import PogemaMap

Cell = tuple[int, int]

# POGEMA means to refuse a new goal that is the agent's own cell. On a marked map it forgets to
# take off its padding, which is as wide as the view radius, and refuses the cell this far away.
_PADDING = 5
_DRAWS_AT_ONCE = 32


class PogemaInstance(NamedTuple):
    """The instance of a smaller team is the first of these agents."""

    map: str
    seed: int
    walls: NDArray[np.bool_]  # [H, W]
    starts: list[Cell]
    goals: list[Cell] | list[list[Cell]]  # a lifelong instance has a list for each agent


class _Team(NamedTuple):
    starts: list[Cell]
    goals: list[Cell]
    pools: list[list[Cell]]  # the cells from which each agent's later goals are drawn


def make_instance(
    name: str, grid: PogemaMap, seed: int, agents: int, lifelong_steps: int | None = None
) -> PogemaInstance:
    """With `lifelong_steps`, each agent gets more goals than it can reach in that time."""
    place = _place_on_marks if grid.is_marked else _place_anywhere
    team = place(grid, np.random.default_rng(seed), agents)
    if (room := min(len(team.starts), len(team.goals))) < agents:
        raise ValueError(f"the map {name!r:.60} has room for {room:,} agents, not for {agents:,}")
    if lifelong_steps is None:
        return PogemaInstance(name, seed, grid.walls, team.starts, team.goals)
    seeds = np.random.default_rng(seed).integers(INT32_MAX, size=agents)
    offset = _PADDING if grid.is_marked else 0
    lists = [
        _goal_list(start, goal, _draws(pool, own_seed), offset, lifelong_steps)
        for start, goal, pool, own_seed in zip(*team, seeds, strict=True)
    ]
    return PogemaInstance(name, seed, grid.walls, team.starts, lists)


def _cells(mask: NDArray[np.bool_]) -> list[Cell]:
    """Row by row."""
    return [(row, col) for row, col in np.argwhere(mask).tolist()]


def _shuffled(cells: list[Cell], rng: np.random.Generator) -> list[Cell]:
    return [cells[index] for index in rng.permutation(len(cells))]


def _place_on_marks(grid: PogemaMap, rng: np.random.Generator, agents: int) -> _Team:
    starts = _shuffled(_cells(grid.start_cells), rng)[:agents]
    goals = _shuffled(_cells(grid.goal_cells), rng)
    return _Team(starts, goals[:agents], [goals] * len(starts))


def _place_anywhere(grid: PogemaMap, rng: np.random.Generator, agents: int) -> _Team:
    """In a random order, the cells of each region are a start and its goal by turns."""
    from scipy import ndimage  # it would slow the start of every command

    labels, _ = ndimage.label(~grid.walls)
    free = _cells(~grid.walls)
    order = _shuffled(free, rng)
    regions: dict[int, list[Cell]] = {}
    turns: dict[int, list[Cell]] = {}
    for cell, shuffled in zip(free, order, strict=True):
        regions.setdefault(labels.item(cell), []).append(cell)
        turns.setdefault(labels.item(shuffled), []).append(shuffled)
    goal_of = {
        start: goal
        for cells in turns.values()
        for start, goal in zip(cells[::2], cells[1::2], strict=False)
    }
    starts = [cell for cell in order if cell in goal_of][:agents]
    pools = [regions[labels.item(start)] for start in starts]
    return _Team(starts, [goal_of[start] for start in starts], pools)


def _draws(pool: list[Cell], seed: int) -> Iterator[Cell]:
    rng = np.random.default_rng(seed)
    while True:
        yield from (pool[index] for index in rng.integers(len(pool), size=_DRAWS_AT_ONCE))


def _goal_list(
    start: Cell, goal: Cell, draws: Iterator[Cell], offset: int, steps: int
) -> list[Cell]:
    goals, least_steps = [goal], _least_steps(start, goal)
    while least_steps <= steps:
        row, col = goals[-1]
        if (drawn := next(draws)) != (row + offset, col + offset):
            least_steps += _least_steps(goals[-1], drawn)
            goals.append(drawn)
    return goals


def _least_steps(here: Cell, there: Cell) -> int:
    """A goal that is repeated takes one step, of waiting."""
    return max(abs(here[0] - there[0]) + abs(here[1] - there[1]), 1)
