"""What the agents did, counted by cell and by step. page/activity.js follows the same rules."""

import collections
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.formats.recording import Arrays, Caption
from jaxsim.render.events import events_of, has_acted, on_goal
from jaxsim.render.frames import each_frame, flat_cells, is_blocked, is_repeat

STUCK_STEPS = 20  # the shortest stay on one cell in which an agent is stuck


class Activity(NamedTuple):
    """The keys of `by_cell` and `by_step` are "moved", "blocked", "still" and "stuck"."""

    steps: range  # the S steps that are counted; step t leads from scene t - 1 to scene t
    by_cell: dict[str, NDArray[np.int64]]  # [H, W]
    by_step: dict[str, NDArray[np.int64]]  # [S]
    events: dict[str, NDArray[np.int64]]  # [S], for each event of the whole recording, by its words
    counts: list[tuple[str, NDArray[np.float64]]]  # [S], for each of the task's own, with its name


class _StepActivity(NamedTuple):
    """What each agent did in one step. All are [N]."""

    moved: NDArray[np.bool_]
    blocked: NDArray[np.bool_]
    still: NDArray[np.bool_]
    stayed: NDArray[np.bool_]  # it got nowhere, whether it stood still, turned or was blocked


def count_activity(caption: Caption, arrays: Arrays, steps: range) -> Activity:
    """All steps are read, since a stay may begin before `steps` and end after them."""
    (frames, agents, _), (_, height, width) = arrays["positions"].shape, arrays["walls"].shape
    kinds = "moved", "blocked", "still", "stuck"
    by_cell = {kind: np.zeros((height, width), np.int64) for kind in kinds}
    by_step = {kind: np.zeros(frames, np.int64) for kind in kinds}
    events: dict[str, NDArray[np.int64]] = collections.defaultdict(lambda: np.zeros(frames, int))

    def add(kind: str, cells: NDArray[np.int32], first: int, last: int) -> None:
        by_step[kind][first : last + 1] += len(cells)
        if overlap := len(range(max(first, steps.start), min(last + 1, steps.stop))):
            np.add.at(by_cell[kind].reshape(-1), cells, overlap)

    stays = np.zeros(agents, np.int32)
    for step, (before, after) in enumerate(itertools.pairwise(each_frame(arrays)), start=1):
        if is_repeat(arrays, step):
            stays[:] = 0
            continue
        did, cells = _read_step(before, after), flat_cells(after["positions"], width)
        stays = (stays + 1) * did.stayed
        add("moved", cells[did.moved], step, step)
        add("blocked", cells[did.blocked], step, step)
        add("still", cells[did.still], step, step)
        # A stay that turns out to be long counts from its first step.
        add("stuck", cells[stays == STUCK_STEPS], max(step - STUCK_STEPS + 1, 0), step)
        add("stuck", cells[stays > STUCK_STEPS], step, step)
        for words, who in events_of(caption, before, after).items():
            events[words][step] = who.sum()

    span = slice(steps.start, steps.stop)
    return Activity(
        steps,
        by_cell,
        {kind: counts[span] for kind, counts in by_step.items()},
        {words: counts[span] for words, counts in events.items()},
        [(name, counts[span]) for name, counts in _own_counts(caption, arrays)],
    )


def _own_counts(caption: Caption, arrays: Arrays) -> list[tuple[str, NDArray[np.float64]]]:
    """The name of each of the task's counts, and its value in every frame."""
    frames, names = len(arrays["positions"]), dict(enumerate(caption.count_names))
    return [
        (names.get(index, f"count {index}"), np.broadcast_to(values, frames))
        for index, values in enumerate(arrays["counts"].T if "counts" in arrays else ())
    ]


def _read_step(before: Arrays, after: Arrays) -> _StepActivity:
    was, remains, cells = before["present"], after["present"], after["positions"]
    distance = np.maximum(*np.abs(cells - before["positions"]).T)
    # An agent that leaves the grid may be put anywhere, so it moves only if it goes next door.
    moved = was & (distance > 0) & (remains | (distance == 1))
    blocked = is_blocked(after["outcome"]) & (was | remains)
    turned = np.not_equal(before.get("headings", 0), after.get("headings", 0))
    rests = on_goal(after) | after.get("idle", False)
    stayed = was & remains & ~moved & ~rests & (blocked | ~has_acted(before, after))
    return _StepActivity(moved, blocked, stayed & ~blocked & ~turned, stayed)
