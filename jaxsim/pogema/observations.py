"""One world as POGEMA 1.4.0 shows it to its agents, in NumPy and with POGEMA's own types."""

from typing import Any, NamedTuple

import numpy as np

OBSERVATION_TYPES = "default", "POMAPF", "MAPF"
_BEYOND_THE_END = 100  # steps


class PlainWorld(NamedTuple):
    """With no padding."""

    walls: Any  # bool [H, W]
    starts: Any  # int32 [N, 2]
    goals: Any  # int32 [N, 2]
    positions: Any  # int32 [N, 2]
    present: Any  # bool [N]
    last_positions: Any  # int32 [N, 2], or None unless agents may follow each other


def observations(world: PlainWorld, kind: str, radius: int) -> list[Any]:
    """One for each agent. POGEMA's coordinates are those of a map with a margin of `radius`."""
    obstacles = _framed(_framed(world.walls, 1, 1.0), radius - 1, 0.0)
    here, goals = world.positions + radius, world.goals + radius
    span, width = np.arange(2 * radius + 1), obstacles.shape[1]
    cells = (world.positions @ (width, 1))[:, None, None] + (span[:, None] * width + span)
    walls, agents = (
        plane.astype(np.float32).take(cells)
        for plane in (obstacles, _framed(_agents(world), radius, 0.0))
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


def add_first_news(seen: list[Any], steps: int, goal_lists: Any, radius: int) -> None:
    """The keys that pogema-benchmark adds after a reset. `goal_lists` is None unless lifelong."""
    seen[0] |= {"after_reset": True, "max_episode_steps": steps}
    for own, goals in zip(seen, goal_lists or (), strict=False):
        known = _goals_ahead(goals + radius, steps) if len(goals) else _DrawnLater()
        own["global_lifelong_targets_xy"] = known


def _goals_ahead(goals: Any, steps: int) -> Any:
    """The list `goals` [G, 2], round and round, for as far as pogema-benchmark looks ahead."""
    lap = np.maximum(abs(goals - np.roll(goals, -1, axis=0)).sum(axis=1), 1)
    legs = np.resize(lap, steps + _BEYOND_THE_END)
    count = np.searchsorted(legs.cumsum(), steps + _BEYOND_THE_END) + 2
    return _pairs(goals.take(range(count), axis=0, mode="wrap"))


class _DrawnLater:
    """Without the key, an agent such as RHCR would stop at its first goal."""

    def _refuse(self, *args: Any) -> Any:
        raise ValueError(
            "this task draws its later goals as it goes: give scenarios with goal lists"
        )

    __iter__ = __len__ = __getitem__ = _refuse


def _framed(plane: Any, margin: int, value: float) -> Any:
    """float64. `np.pad` would take longer than all the rest."""
    height, width = plane.shape
    framed = np.full((height + 2 * margin, width + 2 * margin), value)
    framed[margin : margin + height, margin : margin + width] = plane
    return framed


def _agents(world: PlainWorld) -> Any:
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
    return list(zip(*cells.T.tolist(), strict=True))
