"""Checks of what resets, steps and rollouts are given. None reads the values of a device array."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jax import Array

from jaxsim.inputs.values import as_array, require_integers
from jaxsim.scenarios.scenario import Scenario
from jaxsim.state import State
from jaxsim.task_base.options import Setting


def require_params(env: Setting, params: object) -> None:
    if not isinstance(params, env.params_type):
        raise ValueError(
            f"expected the {env.params_type.__name__} that jaxsim.make returns with this env, "
            f"got {type(params).__name__}"
        )
    theirs, ours = ((each.size, each.num_agents) for each in (params._env, env))
    if theirs != ours:
        raise ValueError(
            f"these params were made for another env, whose size and num_agents are {theirs}, "
            f"not {ours}"
        )


def require_scenario(env: Setting, scenario: Scenario, leading: tuple[int, ...]) -> None:
    if not isinstance(scenario, Scenario):
        raise ValueError(f"expected a Scenario, got {type(scenario).__name__}")
    wanted = (*leading, *env.size), (*leading, env.num_agents, 2)
    if (scenario.walls.shape, scenario.starts.shape) != wanted:
        raise ValueError(
            f"the scenario's walls and starts have shapes {scenario.walls.shape} and "
            f"{scenario.starts.shape}, but {wanted[0]} and {wanted[1]} are needed"
        )


def require_state(state: object, leading: tuple[int, ...]) -> None:
    if not isinstance(state, State):
        raise ValueError(f"expected the state of a reset or a step, got {type(state).__name__}")
    if (found := np.shape(state.time)) != leading:
        wanted, got = (f"{s[0]} worlds" if s else "one world" for s in (leading, found))
        raise ValueError(f"expected the state of {wanted}, got that of {got}")


def as_actions(actions: Any, shape: tuple[int, ...]) -> Any:
    """Check `actions` without reading a device array's values, which would stall the device."""
    if not isinstance(actions, Array):
        actions = as_array("actions", actions)
    require_integers("actions", actions)
    if actions.shape != shape:
        raise ValueError(f"actions must have shape {shape}, got {actions.shape}")
    if isinstance(actions, np.ndarray) and actions.dtype != np.int32:
        # A 64-bit value must not wrap around into a valid action.
        narrow = actions.astype(np.int32)
        return np.where(narrow == actions, narrow, np.int32(-1))
    return actions


def observation_options_of(policy: object) -> dict[str, Any]:
    """What `policy` declares that it needs. Empty if it does not say."""
    options = getattr(policy, "observation_options", None) or {}
    if not isinstance(options, Mapping):
        example = '{"view_radius": 3}'
        raise ValueError(f"observation_options is a dict such as {example}, got {options!r:.60}")
    return dict(options)
