"""Whether a plan is legal, and what it costs. This shares no code with the solver."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.grid import MOVES
from jaxsim.inputs.values import as_integers, require_choice
from jaxsim.scenarios import Scenario
from jaxsim.scenarios.classical import first_headings, require_classical

ON_GOAL = "stay", "vanish"
_MOST_CELLS, _MOST_MOVES = 2**24, 2**15  # that are checked at once


@dataclasses.dataclass(frozen=True)
class Fault:
    """What makes a plan illegal. `str(fault)` says it in words.

    Attributes:
        kind: "start", "off_map", "wall", "jump", "collision", "swap" or "goal". For robots that
            turn it may also be "heading" or "turn", and in a result of the League "schedule".
        time: The time step at which it shows.
        agents: The agents at fault.
        cell: Where the first of them is, as `(row, col)`.
    """

    kind: str
    time: int
    agents: tuple[int, ...]
    cell: tuple[int, int]

    def __str__(self) -> str:
        who = " and ".join(map(str, self.agents))
        row, col = self.cell
        return (
            f"at time {self.time}, {_WORDS[self.kind].format(who)} {self.cell} (x={col}, y={row})"
        )


_WORDS = {
    "start": "agent {} is not on its start but on",
    "heading": "agent {} does not start with its first heading, on",
    "turn": "agent {} has neither driven forward nor made a quarter turn on the spot, and is on",
    "schedule": "agent {} gets a task that is taken or not open, or loses one it has begun, on",
    "off_map": "agent {} is off the map, on",
    "wall": "agent {} is on the wall at",
    "jump": "agent {} has moved more than one cell, to",
    "collision": "agents {} collide on",
    "swap": "agents {} have swapped cells, the first to",
    "goal": "the plan ends with agent {} off its goal, on",
}


@dataclasses.dataclass(frozen=True)
class PlanCheck:
    """The verdict of `check_plan`, which is true if the plan is legal.

    Attributes:
        fault: The first fault, or None.
        sum_of_costs: The sum of the agents' times of last arrival, or None after a fault.
        makespan: The latest of those times, or None after a fault.
    """

    fault: Fault | None
    sum_of_costs: int | None = None
    makespan: int | None = None

    @property
    def valid(self) -> bool:
        """Whether the plan has no fault."""
        return self.fault is None

    def __bool__(self) -> bool:
        return self.valid


def check_plan(scenario: Scenario, plan: Any, on_goal: str = "stay") -> PlanCheck:
    """Check a plan under the rules of multi-agent pathfinding.

    Args:
        scenario: One scenario with goals. With `extras["headings"]`, its agents are Fleet's robots.
        plan: A `Plan`, or positions [T + 1, N, 2]. For robots, a third column has their headings.
        on_goal: Whether agents "stay" on their goals, or "vanish" after the first step that ends
            there. What a plan has for them after that is not read.

    Returns:
        The first fault or, if there is none, the costs.

    Raises:
        ValueError: The plan has another shape, or the scenario is a stack, has no goals, or
            has what `solve` refuses.
    """
    require_choice("on_goal", on_goal, ON_GOAL)
    if scenario.walls.ndim != 2 or scenario.goals is None:
        raise ValueError("a plan is checked against one scenario, with goals")
    require_classical(scenario, "check_plan")
    poses, headings = poses_in_use(plan, np.asarray(scenario.used)), first_headings(scenario)
    agents = np.flatnonzero(np.asarray(scenario.used))
    if poses.shape[1:] != (wanted := (len(agents), 2 + (headings is not None))) or not len(poses):
        why = "no headings" if headings is None else "headings, so each cell needs one after it"
        raise ValueError(
            f"a plan's positions must have shape [T + 1, {wanted[0]}, {wanted[1]}], "
            f"got {poses.shape}. The scenario has {why}"
        )
    height, width = np.asarray(scenario.size)
    walls = np.asarray(scenario.walls)[:height, :width]
    starts, goals = np.asarray(scenario.starts)[agents], np.asarray(scenario.goals)[agents]
    exits = np.full(len(agents), len(poses))
    if on_goal == "vanish":
        poses, exits = until_exits(poses, goals)

    first = starts if headings is None else np.column_stack([starts, headings[agents]])
    if fault := _first_fault(walls, first, goals, poses, exits):
        kind, time, culprits = fault
        row, col = poses[time, culprits[0], :2].tolist()
        return PlanCheck(Fault(kind, time, tuple(agents[culprits].tolist()), (row, col)))
    away = (poses[..., 0] != goals[:, 0]) | (poses[..., 1] != goals[:, 1])
    costs = np.where(away.any(axis=0), len(away) - away[::-1].argmax(axis=0), 0)
    return PlanCheck(None, int(costs.sum()), int(costs.max()))


def poses_in_use(plan: Any, used: NDArray[np.bool_] | None = None) -> NDArray[np.int32]:
    """The positions of a `Plan`, or bare ones, without the slots that only pad a stack.

    A `Plan` knows which those are. For bare positions, a scenario's `used` [N] tells. Any headings
    are a third column.
    """
    poses: NDArray[np.int32] = as_integers("a plan's positions", getattr(plan, "positions", plan))
    if getattr(plan, "headings", None) is not None:
        poses = np.concatenate([poses, plan.headings[..., None]], axis=-1)
    used = used if getattr(plan, "_used", None) is None else plan._used
    if used is not None and poses.shape[1:-1] == used.shape and not used.all():
        return poses[:, used]
    return poses


def until_exits(poses: Any, goals: Any) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """`poses` in which agents stay as they were when they vanished, and the times [N] of that."""
    there = (poses[..., 0] == goals[:, 0]) & (poses[..., 1] == goals[:, 1])
    exits = 1 + np.vstack([there[1:], np.ones_like(there[0])]).argmax(axis=0)
    times = np.minimum(np.arange(len(poses))[:, None], exits)
    return poses[times, np.arange(len(goals))], exits


def _first_fault(
    walls: NDArray[np.bool_], first: Any, goals: Any, poses: Any, exits: Any
) -> tuple[str, int, list[int]] | None:
    """Its kind, its time and its agents."""
    for kind, columns in ("start", slice(2)), ("heading", slice(2, 3)):
        if (wrong := (poses[0] != first)[:, columns].any(axis=1)).any():
            return kind, 0, [int(wrong.argmax())]
    length = max(min(_MOST_CELLS // walls.size, _MOST_MOVES // len(first), len(poses)), 1)
    occupants = np.zeros(length * walls.size + 1, np.int32)
    for start in range(0, len(poses), length):
        times = np.arange(start, min(start + length, len(poses)))
        if fault := _fault_at(times, walls, poses, times[:, None] <= exits, occupants):
            return fault
    wrong = (poses[-1, :, :2] != goals).any(axis=1)
    return ("goal", len(poses) - 1, [int(wrong.argmax())]) if wrong.any() else None


def _fault_at(
    times: Any, walls: NDArray[np.bool_], poses: Any, present: Any, occupants: NDArray[np.int32]
) -> tuple[str, int, list[int]] | None:
    """The first fault at the `times` [T]. What is found after it may follow from it.

    `occupants` is scratch space, with zeros before and after: a map for each time, end to end, and
    one more entry for the agents that are not `present` [T, N].
    """
    (height, width), numbers = walls.shape, np.arange(1, poses.shape[1] + 1, dtype=np.int32)
    rows, cols, *headings = np.moveaxis(poses[times], 2, 0)
    last_rows, last_cols, *last_headings = np.moveaxis(poses[np.maximum(times - 1, 0)], 2, 0)
    maps = walls.size * np.arange(len(times))[:, None]
    cells = maps + np.clip(rows * width + cols, 0, walls.size - 1)
    last_cells = maps + np.clip(last_rows * width + last_cols, 0, walls.size - 1)
    on_wall, cells = walls.take(cells - maps), np.where(present, cells, len(occupants) - 1)
    occupants[cells] = numbers
    holders, successors = occupants[cells], occupants[last_cells]
    occupants[cells] = 0
    successors_cells = np.take_along_axis(last_cells, successors - 1, axis=1)
    faults = {
        "off_map": (rows < 0) | (rows >= height) | (cols < 0) | (cols >= width),
        "wall": on_wall,
        "jump": abs(rows - last_rows) + abs(cols - last_cols) > 1,
        "collision": present & (holders != numbers),
        "swap": (successors > 0) & (successors != numbers) & (successors_cells == cells),
    }
    for now, last in zip(headings, last_headings, strict=True):
        facing, faced = (np.moveaxis(MOVES.take(x, 0, mode="clip"), 2, 0) for x in (now, last))
        down, right = rows - last_rows, cols - last_cols
        drives = (now == last) & (down == faced[0]) & (right == faced[1])
        rests = (down == 0) & (right == 0) & ((facing * faced).sum(axis=0) >= 0)
        faults["turn"] = (now < 1) | (now > 4) | ~(drives | rests)
    steps = {kind: wrong.any(axis=1).argmax() for kind, wrong in faults.items() if wrong.any()}
    if not steps:
        return None
    kind, step = min(steps.items(), key=lambda found: found[1])
    agent = int(faults[kind][step].argmax())
    agents = {
        "collision": np.flatnonzero(cells[step] == cells[step, agent]).tolist(),
        "swap": [agent, int(successors[step, agent]) - 1],
    }
    return kind, int(times[step]), agents.get(kind, [agent])
