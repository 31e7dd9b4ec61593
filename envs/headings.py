"""The headings that a scenario gives to robots that turn."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim import Scenario

HEADINGS = np.arange(1, 5, dtype=np.int32)  # up, down, left, right


def check_headings(stack: Scenario, num_agents: int) -> None:
    if "headings" not in stack.extras:
        return
    headings = stack.extra("headings", num_agents)[:, : stack.used.shape[1]]
    if len(wrong := np.argwhere(stack.used & ~np.isin(headings, HEADINGS))):
        index, robot = wrong[0]
        raise ValueError(
            "extras['headings'] needs 1 (up), 2 (down), 3 (left) or 4 (right) for each robot, "
            f"but robot {robot} of scenario {index} has {headings[index, robot]}"
        )


def first_headings(scenario: Scenario, otherwise: Array) -> Array:
    """int32 [N]: the scenario's, and `otherwise` [N] where it has none."""
    if "headings" not in scenario.extras:
        return otherwise
    given = jnp.asarray(scenario.extra("headings", len(otherwise)), jnp.int32)
    return jnp.where(scenario.used, given, otherwise)
