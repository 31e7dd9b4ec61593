"""Whether a task does what its briefing says."""

from typing import Any

import numpy as np

from jaxsim.briefing import Briefing
from jaxsim.grid import MOVES, Drive


def fault_in(briefing: Briefing, state: Any, steps: np.ndarray) -> str | None:
    """`steps` [A, N, 2] are those that each action would really make in `state`. All is NumPy."""
    count, here = len(state.positions), state.present
    for name, kinds, wanted, shape in (
        ("goals", "i", "integers", (count, 2)),
        ("idle", "b", "bools", (count,)),
        ("headings", "i", "integers", (count,)),
    ):
        array = getattr(briefing, name)
        if array is not None and (array.dtype.kind not in kinds or array.shape != shape):
            return f"{name} must be {wanted} {list(shape)}, not {array.dtype}{list(array.shape)}"
    if briefing.goals is not None:
        goals = briefing.goals[here if briefing.idle is None else here & ~briefing.idle]
        if not ((goals >= 0) & (goals < np.array(state.walls.shape))).all():
            return "a goal lies off the map"
    if briefing.headings is not None:
        headings = np.asarray(briefing.headings[here])
        if not np.isin(headings, (1, 2, 3, 4)).all():
            return "a heading is not from 1 to 4"
        is_forward = np.arange(len(steps))[:, None, None] == Drive.FORWARD
        if len(steps) < len(Drive) or (steps[:, here] != is_forward * MOVES[headings]).any():
            return "it gives headings, but the actions do not make the steps of grid.Drive"
    elif briefing.moves is not None:
        told = np.array(briefing.moves)[: len(steps), None]
        if (steps[: len(told), here] != told).any():
            return "its moves are not the steps that the actions make"
    return None
