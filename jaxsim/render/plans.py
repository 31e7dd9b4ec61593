"""A plan as the scenes that following it would give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.formats.plan import plan_poses
from jaxsim.grid import Outcome
from jaxsim.render.frames import without_empty_slots
from jaxsim.scenarios import Scenario
from jaxsim.scenarios.classical import require_classical
from jaxsim.scenarios.scenario import as_walls
from jaxsim.scene import Scene
from jaxsim.search.checking import until_exits

_EVENTS = ("arrived", "jumped", "swapped cells", "collided", "stood on a wall")


def plan_scenes(world: Any, plan: Any, vanishes: bool) -> Scene:
    """A scene that leads with the steps. `world` is a `Scenario`, or walls [H, W]."""
    poses = plan_poses(plan)
    goals, exits = poses[-1, :, :2], np.full(poses.shape[1], len(poses))
    if isinstance(world, Scenario):
        poses, goals = _agents_of(world, poses)
        height, width = np.asarray(world.size)
        world = np.asarray(world.walls)[:height, :width]
    if vanishes:
        poses, exits = until_exits(poses, goals)
    walls, positions, times = as_walls(world), poses[..., :2], np.arange(len(poses))[:, None]
    _require_on_map(positions, *walls.shape)

    moved = (np.diff(positions, axis=0, prepend=positions[:1]) != 0).any(axis=-1)
    arrays: dict[str, Any] = {
        "walls": walls[None],
        "size": walls.shape,
        "positions": positions,
        "present": times < exits if vanishes else np.ones_like(moved[:1]),
        "headings": poses[..., 2] if poses.shape[2] > 2 else None,
        "outcome": np.where(moved, np.int8(Outcome.MOVED), np.int8(Outcome.WAITED)),
        "goals": goals[None],
        "events": _events(walls, positions, goals, exits),
        "counts": (positions == goals).all(axis=-1).sum(axis=1, keepdims=True),
    }
    names = ("agents on their goals",)
    return Scene(**arrays, view_radius=0, event_names=_EVENTS, count_names=names)


def _events(walls: Any, positions: Any, goals: Any, exits: Any) -> NDArray[np.int8]:
    """[T + 1, N, E]: the arrivals and the faults of `positions` [T + 1, N, 2], or -1."""
    width, agents = walls.shape[1], np.arange(len(goals))
    goal_cells = goals[:, 0] * width + goals[:, 1]
    events = np.full((*positions.shape[:2], len(_EVENTS)), -1, np.int8)
    occupant = np.full(walls.size + len(goals), -1, np.int32)
    last_rows, last_cols = positions[0].T
    for step, (rows, cols) in enumerate(positions.swapaxes(1, 2)):
        cells, last_cells = rows * width + cols, last_rows * width + last_cols
        moved = cells != last_cells
        on_wall = np.take(walls, cells)
        cells = np.where(step > exits, walls.size + agents, cells)  # those that have vanished
        occupant[cells] = agents
        successor = occupant[last_cells]
        happened = (
            moved & (cells == goal_cells),
            abs(rows - last_rows) + abs(cols - last_cols) > 1,
            moved & (successor >= 0) & (last_cells[successor] == cells),
            np.isin(cells, cells[occupant[cells] != agents]),
            on_wall,
        )
        for event, who in enumerate(happened):
            events[step, who, event] = event
        occupant[cells] = -1
        last_rows, last_cols = rows, cols
    return without_empty_slots(events)


def _agents_of(scenario: Scenario, positions: Any) -> tuple[Any, Any]:
    """The positions and goals of the slots that `scenario` uses."""
    if scenario.walls.ndim != 2 or scenario.goals is None:
        raise ValueError("a plan is shown on one scenario, with goals")
    require_classical(scenario, "the replay of a plan")
    used = np.asarray(scenario.used)
    starts = np.asarray(scenario.starts)[used]
    positions = positions[:, used] if positions.shape[1] == len(used) else positions
    if positions.shape[1] != len(starts):
        raise ValueError(f"the plan has {positions.shape[1]} agents and the scenario {len(starts)}")
    if (elsewhere := (positions[0, :, :2] != starts).any(axis=1)).any():
        agent = elsewhere.argmax()
        raise ValueError(
            f"the plan is for another scenario: agent {agent} starts on "
            f"{_describe(positions[0, agent])}, not on {_describe(starts[agent])}"
        )
    return positions, np.asarray(scenario.goals)[used]


def _require_on_map(positions: Any, height: int, width: int) -> None:
    """Other faults are let through: seeing them is a reason to view a plan."""
    outside = ((positions < 0) | (positions >= (height, width))).any(axis=-1)
    if outside.any():
        time, agent = np.argwhere(outside)[0]
        raise ValueError(
            f"at time {time}, agent {agent} is on {_describe(positions[time, agent])}, "
            f"off the map, which is {height} high and {width} wide"
        )


def _describe(cell: Any) -> str:
    return f"({cell[0]}, {cell[1]}) (x={cell[1]}, y={cell[0]})"
