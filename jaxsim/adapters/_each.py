"""The condition of `control="each"`: the rows of a world must begin and end together."""

from typing import Any

import numpy as np

from jaxsim.adapters._view import View
from jaxsim.scenarios import LANDMARK_KINDS


def require_common_ending(view: View) -> None:
    """Refuse the settings that are known to end agents at different times."""
    if view.control == "each" and view.env.num_agents > 1:
        cause = _cause(view.env, view.params)
        if cause:
            raise _refusal(cause)


def require_ended_together(view: View, ended: np.ndarray) -> None:
    """Catch the tasks that show it only in play. `ended` is bool [rows]."""
    if view.control == "each" and ended.any():
        by_world = ended.reshape(-1, view.env.num_agents)
        if (by_world != by_world[:, :1]).any():
            raise _refusal(f"an agent of {type(view.env).__name__} has just ended before the rest")


def _cause(env: Any, params: Any) -> str | None:
    scenarios = params.scenarios
    if scenarios is None:
        terminal = getattr(env, "landmark_kind", None) == "terminal" and env.num_landmarks > 0
    else:
        kinds = np.asarray(scenarios.landmark_kinds)
        terminal = hasattr(env, "landmark_kind") and LANDMARK_KINDS.index("terminal") in kinds
    if terminal:
        return "a terminal landmark ends only the agent that hits it"
    if getattr(env, "on_goal", None) == "vanish":
        return 'on_goal="vanish" ends each agent as it arrives'
    if params.num_active < env.num_agents or (scenarios is not None and not scenarios.used.all()):
        return "some agent slots are unused"
    return None


def _refusal(cause: str) -> ValueError:
    return ValueError(
        f'control="each" needs all agents of a world to end together, but {cause}. '
        'Use control="team" or "one", or to_pettingzoo.'
    )
