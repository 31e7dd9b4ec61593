"""Whether a scenario is a problem of classical multi-agent pathfinding, and no more than that."""

from typing import Any

import numpy as np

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
        'extras["headings"], for robots that turn': "headings" in scenarios.extras,
        "lists of goals": (np.diff(np.asarray(scenarios.goal_offsets))[used] > 1).any(),
        "solid or terminal landmarks": (np.asarray(scenarios.landmark_kinds) > _MARKER).any(),
    }
    for part in filter(parts.__getitem__, parts):
        raise ValueError(
            f"{who} is for agents that step freely to one goal each, and would ignore the "
            f"scenario's {part}. Make a scenario of its walls, starts and goals alone"
        )
