"""Whether a scenario is a problem of multi-agent pathfinding, and no more than that."""

from typing import Any

import numpy as np

from jaxsim.grid.actions import RIGHT
from jaxsim.scenarios.scenario import LANDMARK_KINDS

_MARKER = LANDMARK_KINDS.index("marker")


def require_classical(scenarios: Any, who: str) -> None:
    """Refuse what would change the plans of one scenario or of a stack, but is unknown to `who`."""
    used = np.asarray(scenarios.used)
    if not used.size:
        raise ValueError(f"{who} was given a stack with no scenarios")
    if not (has_agents := used.any(axis=-1)).all():
        which = f"scenario {has_agents.argmin()}" if has_agents.size > 1 else "the scenario"
        raise ValueError(f"{which} has no agent in use, so {who} has nothing to work on")
    parts = {
        "lists of goals": (np.diff(np.asarray(scenarios.goal_offsets))[used] > 1).any(),
        "solid or terminal landmarks": (np.asarray(scenarios.landmark_kinds) > _MARKER).any(),
    }
    for part in filter(parts.__getitem__, parts):
        raise ValueError(
            f"{who} is for agents that have one goal each, and would ignore the "
            f"scenario's {part}. Make a scenario of its walls, starts and goals alone"
        )


def first_headings(scenarios: Any) -> Any:
    """int32 [..., N] from 1 to 4, or None if the agents step freely."""
    if "headings" not in scenarios.extras:
        return None
    headings = np.asarray(scenarios.extra("headings", scenarios.used.shape[-1]))
    if len(wrong := headings[np.asarray(scenarios.used) & ~np.isin(headings, range(1, 5))]):
        ways = "1 (up), 2 (down), 3 (left) or 4 (right)"
        raise ValueError(f"extras['headings'] needs {ways} for each robot, got {wrong[0]}")
    return headings.astype(np.int32)


def facing_right(scenario: Any) -> Any:
    """For robots that turn, on a scenario from files, which have no headings. So it is in Fleet."""
    return scenario.replace(extras={"headings": np.full(scenario.used.shape, RIGHT, np.int32)})
