"""One world as POGEMA 1.4.0 shows it to its agents, in NumPy and with POGEMA's own types."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

OBSERVATION_TYPES = "default", "POMAPF", "MAPF"


class Situation(NamedTuple):
    """With no padding."""

    walls: Any  # bool [H, W]
    starts: Any  # int32 [N, 2]
    goals: Any  # int32 [N, 2]
    positions: Any  # int32 [N, 2]
    present: Any  # bool [N]
    last_positions: Any  # int32 [N, 2], or None unless agents may follow each other


def observations(world: Situation, kind: str, radius: int) -> list[Any]:
    """One for each agent. POGEMA's coordinates are those of a map with a margin of `radius`."""
    obstacles = np.pad(np.pad(world.walls, 1, constant_values=True), radius - 1).astype(float)
    here, goals = world.positions + radius, world.goals + radius
    side, corners = 2 * radius + 1, tuple(world.positions.T)
    walls, agents = (
        sliding_window_view(plane, (side, side))[corners].astype(np.float32)
        for plane in (obstacles, np.pad(_agents(world), radius))
    )
    if kind == "default":
        targets = np.zeros_like(walls)
        targets[np.arange(len(here)), *(np.clip(goals - here, -radius, radius) + radius).T] = 1
        return list(np.stack([walls, agents, targets], axis=1))
    columns = {
        "obstacles": walls,
        "agents": agents,
        "xy": _pairs(world.positions - world.starts),
        "target_xy": _pairs(world.goals - world.starts),
    }
    if kind == "MAPF":
        whole = {"global_obstacles": [obstacles] * len(here)}
        columns |= whole | {"global_xy": _pairs(here), "global_target_xy": _pairs(goals)}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _agents(world: Situation) -> Any:
    """bool [H, W]. POGEMA moves agents in turn, so one's old cell is cleared under its follower."""
    shown, numbers = world.present, np.arange(len(world.present))
    if world.last_positions is not None:
        leavers = np.full(world.walls.shape, -1)
        moved = (world.last_positions != world.positions).any(axis=1)
        leavers[tuple(world.last_positions[moved].T)] = numbers[moved]
        shown = shown & (leavers[tuple(world.positions.T)] <= numbers)
    plane = np.zeros(world.walls.shape, bool)
    plane[tuple(world.positions[shown].T)] = True
    return plane


def _pairs(cells: Any) -> Any:
    return [(row, col) for row, col in cells.tolist()]
