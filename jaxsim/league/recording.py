"""A result of the League as the arrays of a recording."""

from typing import Any

import msgspec
import numpy as np

from jaxsim.formats.recording import ARRAYS, Arrays, Caption, _frame_bytes, require_room
from jaxsim.grid import Outcome
from jaxsim.league.ledgers import NO_TASK, Pool
from jaxsim.league.problem import LeagueProblem
from jaxsim.league.referee import TeamState, replay
from jaxsim.league.result import LeagueResult
from jaxsim.render.frames import as_text, without_empty_slots, without_repeats

_MOVING = "positions", "headings", "outcome", "events"
# For each kind of fault: its robots' outcome, and the words for their event.
_FAULTS = {
    "off_map": (Outcome.BOUNDARY, "stopped the team at the boundary"),
    "wall": (Outcome.WALL, "stopped the team at a wall"),
    "collision": (Outcome.INVALID, "stopped the team by a collision"),
    "swap": (Outcome.INVALID, "stopped the team by a swap"),
}
_OF_A_POOL = "got an order", "picked up", "made a stop", "delivered", "had an invalid schedule"
_GOT_AN_ORDER, _PICKED_UP, _STOPPED, _DELIVERED, _INVALID_SCHEDULE = range(len(_OF_A_POOL))
_POOL_ARRAYS = "teams", "idle", "assigned", "items", "item_kinds", "item_numbers", "counts"
_COUNTS = "waiting orders", "idle robots"
_TEAMS = "idle robot", "robot on its way to an order", "robot that carries an order"


def league_shapes(problem: LeagueProblem, steps: int) -> dict[str, tuple[int, ...]]:
    """Those of the arrays that change. A recording that would be too large is refused."""
    has_pool = problem.pool is not None
    names = *_MOVING, "goals", *_POOL_ARRAYS * has_pool
    sizes: dict[Any, Any] = {"N": len(problem.starts), "K": problem.pool, "C": len(_COUNTS), 2: 2}
    sizes["E"] = 4 if has_pool else 2  # those of `_work`, and a fault
    shapes = {name: (steps + 1, *(sizes[axis] for axis in ARRAYS[name][1])) for name in names}
    require_room(sum(_frame_bytes(name, shape) for name, shape in shapes.items()))
    return shapes


def league_recording(result: LeagueResult, title: str) -> tuple[Caption, Arrays]:
    if not isinstance(result, LeagueResult):
        raise ValueError(f"expected a LeagueResult, got {type(result).__name__}")
    if result.fault and result.fault.time == 0:
        raise ValueError(f"the result is for another problem: {result.fault}")
    problem, has_pool = result._problem, result._problem.pool is not None
    shapes = league_shapes(problem, len(result.actions))
    if result.tasks is None:  # with no schedule, nothing is known but the moves
        shapes = {name: shapes[name] for name in _MOVING}
    names = *(_OF_A_POOL if has_pool else ["arrived"]), *(words for _, words in _FAULTS.values())
    arrays = {name: np.empty(shape, ARRAYS[name][0]) for name, shape in shapes.items()}
    for time, moment in enumerate(replay(problem, result._moves)):
        outcome = np.where(moment.moved, np.int8(Outcome.MOVED), np.int8(Outcome.WAITED))
        faults = np.full(len(outcome), -1)
        if fault := moment.fault:
            culprits, (outcome[culprits], words) = list(fault.agents), _FAULTS[fault.kind]
            faults[culprits] = names.index(words)
        frame = moment._asdict() | {"outcome": outcome} | _work(time, moment)
        frame["events"] = np.column_stack([*frame["events"], faults])
        for name, array in arrays.items():
            array[time] = frame[name]
    arrays["events"] = without_empty_slots(arrays["events"])
    fixed = {
        "walls": problem.walls[None].copy(),
        "present": np.ones((1, len(problem.starts)), bool),
    }
    caption = Caption(as_text(title), 0, (), (), names)
    if "items" in arrays:
        named = {"team_names": _TEAMS, "item_names": ("waiting order",), "count_names": _COUNTS}
        caption = msgspec.structs.replace(caption, **named, item_noun="order")
    return caption, fixed | without_repeats(arrays)


def _work(time: int, moment: TeamState) -> dict[str, Any]:
    """The goals and a pool's orders, as the tasks that play them show them, and lists of events."""
    if not isinstance(pool := moment.ledger, Pool):
        return {"goals": pool.goals, "events": [np.where(pool.scored, 0, -1)]}
    wished = pool.upcoming(time + 1)
    tasks = pool.tasks if pool._culprits(wished) else wished  # an invalid schedule is ignored
    busy, waiting = tasks != NO_TASK, ~np.isin(pool.open, tasks[pool.done > 0])
    stops, refused = np.full((2, len(tasks)), -1)
    stops[pool.advanced[:, 0]] = np.where(pool.advanced[:, 2] == 1, _PICKED_UP, _STOPPED)
    stops[pool.scored] = _DELIVERED
    if moment.schedule_fault:
        refused[list(moment.schedule_fault.agents)] = _INVALID_SCHEDULE
    is_new = busy & (pool.tasks == NO_TASK) & (time > 0)
    by_number, places = np.argsort(pool.open), np.full(len(tasks), -1)
    places[busy] = by_number[np.searchsorted(pool.open, tasks[busy], sorter=by_number)]
    return {
        "goals": np.where(busy[:, None], pool.cells(tasks, pool.done), moment.positions),
        "events": [stops, np.where(is_new, _GOT_AN_ORDER, -1), refused],
        "teams": busy.astype(int) + (pool.done > 0),
        "idle": ~busy,
        "assigned": places,
        "items": pool.cells(pool.open),
        "item_kinds": np.where(waiting, 0, -1),
        "item_numbers": pool.open,
        "counts": (waiting.sum(), (~busy).sum()),
    }
