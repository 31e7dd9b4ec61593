"""A result of the League as the arrays of a recording."""

from typing import Any

import numpy as np

from jaxsim.formats._league.ledgers import NO_TASK, Pool
from jaxsim.formats._league.problem import LeagueProblem
from jaxsim.formats._league.referee import TeamState, replay
from jaxsim.formats._league.result import LeagueResult
from jaxsim.formats.recording import ARRAYS, Arrays, Caption, _frame_bytes, require_room
from jaxsim.grid import Outcome
from jaxsim.render._frames import as_text, without_repeats

_MOVING = "positions", "headings", "outcome", "events"
# For each kind of fault: its robots' outcome, and the words for their event.
_FAULTS = {
    "off_map": (Outcome.BOUNDARY, "stopped the team at the boundary"),
    "wall": (Outcome.WALL, "stopped the team at a wall"),
    "collision": (Outcome.INVALID, "stopped the team by a collision"),
    "swap": (Outcome.INVALID, "stopped the team by a swap"),
}
_OF_A_POOL = "got an order", "picked up", "made a stop", "delivered"
_TEAMS = "idle robot", "robot on its way to an order", "robot that carries an order"


def league_shapes(problem: LeagueProblem, steps: int) -> dict[str, tuple[int, ...]]:
    """Those of the arrays that change. A recording that would be too large is refused."""
    names = *_MOVING, "goals", *("teams", "items", "item_kinds") * (problem.pool is not None)
    sizes: dict[Any, Any] = {"N": len(problem.starts), "K": problem.pool, 2: 2}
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
        frame = moment._asdict() | {"outcome": outcome} | _work(time, moment)
        if fault := moment.fault:
            culprits, (outcome[culprits], words) = list(fault.agents), _FAULTS[fault.kind]
            own = frame["events"][culprits]
            frame["events"][culprits] = np.where(own >= 0, own, names.index(words))
        for name, array in arrays.items():
            array[time] = frame[name]
    fixed = {
        "walls": problem.walls[None].copy(),
        "present": np.ones((1, len(problem.starts)), bool),
    }
    teams, items = (_TEAMS, ("waiting order",)) if "teams" in arrays else ((), ())
    return Caption(as_text(title), 0, teams, items, names), fixed | without_repeats(arrays)


def _work(time: int, moment: TeamState) -> dict[str, Any]:
    """The goals and the events, and a pool's orders, as the tasks that play them show them."""
    if not isinstance(pool := moment.ledger, Pool):
        return {"goals": pool.goals, "events": np.where(pool.scored, 0, -1)}
    tasks = np.where(pool.done > 0, pool.tasks, pool.upcoming(time + 1))
    busy = tasks != NO_TASK
    events = np.where(busy & (pool.tasks == NO_TASK) & (time > 0), 0, -1)
    events[pool.advanced[:, 0]] = np.minimum(pool.advanced[:, 2], 2)
    return {
        "goals": np.where(busy[:, None], pool.cells(tasks, pool.done), moment.positions),
        "events": np.where(pool.scored, 3, events),
        "teams": busy.astype(int) + (pool.done > 0),
        "items": pool.cells(pool.open),
        "item_kinds": np.where(np.isin(pool.open, tasks[pool.done > 0]), -1, 0),
    }
