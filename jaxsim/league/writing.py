"""A run as the League's program writes it, which is what PlanViz reads."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from jaxsim.league.ledgers import NO_TASK, Pool, Schedule
from jaxsim.league.problem import LeagueProblem
from jaxsim.league.referee import Moves, replay
from jaxsim.search.checking import Fault

LETTERS, LATE = b"WFCR", ord("T")  # for each action of `Drive`; and where the planner was late
_ERRORS = {
    "off_map": "unallowed move",
    "wall": "unallowed move",
    "collision": "vertex conflict",
    "swap": "edge conflict",
}


def encode(problem: LeagueProblem, moves: Moves, seconds: NDArray[np.float64]) -> Iterator[bytes]:
    """The paths are most of the file, so they are written a robot at a time."""
    if problem.pool is not None and moves.schedule is None:
        raise ValueError("this result has no schedule, so its tasks and events cannot be written")
    (steps, robots), faults, ignored = moves.actions.shape, list[Fault](), list[Fault]()
    finishes, errands = [], []
    for time, moment in enumerate(replay(problem, moves)):
        faults += filter(None, [moment.fault])
        ignored += filter(None, [moment.schedule_fault])
        finishes += [(time, robot) for robot in np.flatnonzero(moment.ledger.scored).tolist()]
        if isinstance(moment.ledger, Pool):
            errands += [(time, *errand) for errand in moment.ledger.advanced.tolist()]
    fields: dict[str, Any] = {
        "actionModel": "MAPF_T",
        "teamSize": robots,
        "numTaskFinished": len(finishes),
        "makespan": steps,
        "start": [[*cell, "E"] for cell in problem.starts.tolist()],
        "plannerTimes": seconds.round(6).tolist(),
        "errors": list(map(_error, faults)),
    }
    if moves.schedule is None:
        fields |= {"AllValid": "No" if faults else "Yes", "sumOfCost": robots * steps}
        fields |= _assignments(problem, finishes)
    else:
        counts = {"numPlannerErrors": len(faults), "numEntryTimeouts": len(moves.late)}
        fields |= {"version": "2024 LoRR", "events": errands} | counts
        fields |= _schedules(moves.schedule, robots, ignored) | _revealed(problem, finishes)
    for index, (key, value) in enumerate(fields.items()):
        yield b'%s\n"%s": %s' % (b"," if index else b"{", key.encode(), msgspec.json.encode(value))
    stopped = np.array([fault.time - 1 for fault in faults], np.int64)
    yield from _paths(b"actualPaths", moves, stopped)
    yield from _paths(b"plannerPaths", moves, stopped[:0])
    yield b"\n}\n"


def _error(fault: Fault) -> tuple[int, int, int, str]:
    """The later robot comes first."""
    other = fault.agents[0] if len(fault.agents) > 1 else -1
    return fault.agents[-1], other, fault.time, _ERRORS[fault.kind]


def _assignments(problem: LeagueProblem, finishes: list[tuple[int, int]]) -> dict[str, Any]:
    """Tasks are numbered as they are assigned: one to each robot, and then one at each finish."""
    count = len(problem.starts)
    lines = list(range(count))  # of the task file, for each task, before they wrap around
    events = [[(robot, 0, "assigned")] for robot in range(count)]
    for time, robot in finishes:
        task = events[robot][-1][0]
        events[robot] += [(task, time, "finished"), (len(lines), time, "assigned")]
        lines.append(lines[task] + count)
    cells = problem.tasks.take(lines, axis=0, mode="wrap")
    return {"events": events, "tasks": np.column_stack([np.arange(len(lines)), cells]).tolist()}


def _revealed(problem: LeagueProblem, finishes: list[tuple[int, int]]) -> dict[str, Any]:
    """The pool's tasks are there from the start, and each finish reveals one more."""
    times = [0] * (problem.pool or 0) + [time for time, _ in finishes]
    cells = problem.tasks.take(range(len(times)), axis=0, mode="wrap").reshape(len(times), -1)
    rows = enumerate(zip(times, cells, strict=True))
    return {"tasks": [(task, time, own[own >= 0].tolist()) for task, (time, own) in rows]}


def _schedules(schedule: Schedule, robots: int, ignored: list[Fault]) -> dict[str, Any]:
    def spelled(changes: Schedule) -> list[str]:
        texts: list[list[str]] = [[] for _ in range(robots)]
        for time, robot, task in changes.tolist():
            texts[robot].append(f"{time}:{task}")
        return [",".join(own) or f"1:{NO_TASK}" for own in texts]  # PlanViz cannot read ""

    errors = [(NO_TASK, *fault.agents, -1, fault.time, "invalid schedule") for fault in ignored]
    return {
        "actualSchedule": spelled(schedule[~np.isin(schedule[:, 0], [f.time for f in ignored])]),
        "plannerSchedule": spelled(schedule),
        "numScheduleErrors": len(errors),
        "scheduleErrors": errors,
    }


def _paths(key: bytes, moves: Moves, stopped: NDArray[np.int64]) -> Iterator[bytes]:
    """A string for each robot, with waits in the steps that are `stopped`."""
    letters, late = np.frombuffer(LETTERS, np.uint8), np.array(sorted(moves.late), np.int64) - 1
    text = np.full(2 * len(moves.actions), ord(","), np.uint8)
    yield b',\n"%s": [' % key
    for robot, own in enumerate(moves.actions.T):
        text[::2] = letters.take(own)
        text[2 * stopped], text[2 * late] = LETTERS[0], LATE
        yield b'%s\n"%s"' % (b"," if robot else b"", text[:-1].tobytes())
    yield b"\n]"
