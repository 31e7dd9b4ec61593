"""The condition of `control="each"`: the rows of a world must begin and end together."""

from typing import Any

import numpy as np

from jaxsim.adapters.controlled import View
from jaxsim.env import Env


def require_common_ending(view: View) -> None:
    """Refuse the settings that are known to end agents at different times."""
    if view.control == "each" and view.env.num_agents > 1 and not view.keep_ended:
        cause = _cause(view.env, view.params)
        if cause:
            raise _refusal(cause)


def require_ended_together(view: View, ended: np.ndarray) -> None:
    """Catch the tasks that show it only in play. `ended` is bool [rows]."""
    if view.control == "each" and ended.any():
        by_world = ended.reshape(-1, view.env.num_agents)
        if (by_world != by_world[:, :1]).any():
            raise _refusal(f"an agent of {type(view.env).__name__} has just ended before the rest")


def _cause(env: Env[Any, Any], params: Any) -> str | None:
    if cause := env.early_ending(params):
        return cause
    scenarios = params.scenarios
    if params.num_active < env.num_agents or (scenarios is not None and not scenarios.used.all()):
        return "some agent slots are unused"
    return None


def _refusal(cause: str) -> ValueError:
    return ValueError(
        f'control="each" needs all agents of a world to end together, but {cause}. '
        'Give keep_ended=True, or use control="team" or "one", or to_pettingzoo.'
    )
