"""Whether a plan is legal, and what it costs. This shares no code with the solver."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.inputs.values import as_integers
from jaxsim.scenarios import Scenario
from jaxsim.scenarios.classical import require_classical

_MOST_CELLS, _MOST_MOVES = 2**24, 2**15  # that are checked at once


@dataclasses.dataclass(frozen=True)
class Fault:
    """What makes a plan illegal. `str(fault)` says it in words.

    Attributes:
        kind: "start", "off_map", "wall", "jump", "collision", "swap" or "goal". In a result of
            the League it may also be "heading" or "schedule".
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
    "heading": "agent {} does not start facing east, on",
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


def check_plan(scenario: Scenario, plan: Any) -> PlanCheck:
    """Check a plan under the rules of classical multi-agent pathfinding.

    Args:
        scenario: One scenario with goals.
        plan: A `Plan`, or positions [T + 1, N, 2].

    Returns:
        The first fault or, if there is none, the costs.

    Raises:
        ValueError: The plan has another shape, or the scenario is a stack, has no goals, or
            has what `solve` refuses.
    """
    if scenario.walls.ndim != 2 or scenario.goals is None:
        raise ValueError("a plan is checked against one scenario, with goals")
    require_classical(scenario, "check_plan")
    positions = _positions_in_use(plan, np.asarray(scenario.used))
    agents = np.flatnonzero(np.asarray(scenario.used))
    if positions.shape[1:] != (len(agents), 2) or not len(positions):
        wanted = f"[T + 1, {len(agents)}, 2]"
        raise ValueError(f"a plan's positions must have shape {wanted}, got {positions.shape}")
    height, width = np.asarray(scenario.size)
    walls = np.asarray(scenario.walls)[:height, :width]
    starts, goals = np.asarray(scenario.starts)[agents], np.asarray(scenario.goals)[agents]

    if fault := _first_fault(walls, starts, goals, positions):
        kind, time, culprits = fault
        row, col = positions[time, culprits[0]].tolist()
        return PlanCheck(Fault(kind, time, tuple(agents[culprits].tolist()), (row, col)))
    away = (positions[..., 0] != goals[:, 0]) | (positions[..., 1] != goals[:, 1])
    costs = np.where(away.any(axis=0), len(away) - away[::-1].argmax(axis=0), 0)
    return PlanCheck(None, int(costs.sum()), int(costs.max()))


def _positions_in_use(plan: Any, used: NDArray[np.bool_] | None = None) -> NDArray[np.int32]:
    """The positions of a `Plan`, or bare ones, without the slots that only pad a stack.

    A `Plan` knows which those are. For bare positions, a scenario's `used` [N] tells.
    """
    positions: NDArray[np.int32] = as_integers(
        "a plan's positions", getattr(plan, "positions", plan)
    )
    used = used if getattr(plan, "_used", None) is None else plan._used
    if used is not None and positions.shape[1:] == (*used.shape, 2) and not used.all():
        return positions[:, used]
    return positions


def _first_fault(
    walls: NDArray[np.bool_], starts: Any, goals: Any, positions: Any
) -> tuple[str, int, list[int]] | None:
    """Its kind, its time and its agents."""
    if (wrong := (positions[0] != starts).any(axis=1)).any():
        return "start", 0, [int(wrong.argmax())]
    length = max(min(_MOST_CELLS // walls.size, _MOST_MOVES // len(starts), len(positions)), 1)
    occupants = np.zeros(length * walls.size, np.int32)
    for first in range(0, len(positions), length):
        times = np.arange(first, min(first + length, len(positions)))
        if fault := _fault_at(times, walls, positions, occupants):
            return fault
    wrong = (positions[-1] != goals).any(axis=1)
    return ("goal", len(positions) - 1, [int(wrong.argmax())]) if wrong.any() else None


def _fault_at(
    times: Any, walls: NDArray[np.bool_], positions: Any, occupants: NDArray[np.int32]
) -> tuple[str, int, list[int]] | None:
    """The first fault at the `times` [T]. What is found after it may follow from it.

    `occupants` is scratch space: a map for each time, end to end, with zeros before and after.
    """
    (height, width), numbers = walls.shape, np.arange(1, positions.shape[1] + 1, dtype=np.int32)
    rows, cols = np.moveaxis(positions[times], 2, 0)
    last_rows, last_cols = np.moveaxis(positions[np.maximum(times - 1, 0)], 2, 0)
    maps = walls.size * np.arange(len(times))[:, None]
    cells = maps + np.clip(rows * width + cols, 0, walls.size - 1)
    last_cells = maps + np.clip(last_rows * width + last_cols, 0, walls.size - 1)
    occupants[cells] = numbers
    holders, successors = occupants[cells], occupants[last_cells]
    occupants[cells] = 0
    successors_cells = np.take_along_axis(last_cells, successors - 1, axis=1)
    faults = {
        "off_map": (rows < 0) | (rows >= height) | (cols < 0) | (cols >= width),
        "wall": walls.take(cells - maps),
        "jump": abs(rows - last_rows) + abs(cols - last_cols) > 1,
        "collision": holders != numbers,
        "swap": (successors > 0) & (successors != numbers) & (successors_cells == cells),
    }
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
