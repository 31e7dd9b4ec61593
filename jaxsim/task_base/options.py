"""The options that all tasks share, which fix shapes and pick rules."""

from collections.abc import Set
from typing import Any, ClassVar

import jax
import numpy as np
from gymnasium import spaces

from jaxsim import grid
from jaxsim.grid.collisions import COLLISION_RULES, EXCLUSIVE_RULES
from jaxsim.inputs.limits import MAX_AGENTS, MAX_VIEW_RADIUS, as_size
from jaxsim.inputs.options import Options
from jaxsim.inputs.values import INT32_MAX, as_count, is_traced
from jaxsim.scenarios.layouts import LAYOUTS
from jaxsim.scenarios.scenario import Scenario, require_distinct_starts


class Setting(Options):
    """The part of an `Env` that its params and arguments are checked against."""

    size: tuple[int, int] = (32, 32)
    num_agents: int = 64
    layout: str | tuple[str, ...] = "random"
    collisions: str = "follow"
    tie_break: str = "index"
    observation: str = "window"
    view_radius: int = 5

    params_type: ClassVar[type[Any]]
    moves: ClassVar[np.ndarray] = grid.MOVES[:5]  # int32 [A, 2]: the step of each action
    wait_action: ClassVar[int] = 0
    choices = {
        "layout": LAYOUTS,
        "collisions": COLLISION_RULES,
        "tie_break": ("index", "random"),
        "observation": ("window",),
    }
    _mixable = ("layout",)
    limits = {
        "num_agents": (1, MAX_AGENTS),
        "view_radius": (0, MAX_VIEW_RADIUS),
        "max_steps": (1, INT32_MAX),
        "density": (0, 1),
    }
    landmarks_option: ClassVar[str] = ""  # the option that counts a scenario's landmarks, if any
    path_options: ClassVar[tuple[str, ...]] = ()  # the params that may name a file

    def __post_init__(self) -> None:
        vars(self)["size"] = as_size(self.size)
        super().__post_init__()
        vars(self)["num_agents"] = as_count(
            "num_agents", self.num_agents, *self.limits["num_agents"]
        )
        if np.any(self.moves[wait := self.wait_action]):
            cause = f"inactive agents take action {wait}, to wait"
            raise ValueError(f"moves[{wait}] must be (0, 0): {cause}")

    @property
    def num_actions(self) -> int:
        """Hook: the number A of actions. By default, there is one for each of `moves`.

        If you change it, say in `moves_of` which move each action makes.
        """
        return len(self.moves)

    @property
    def action_space(self) -> spaces.Discrete[np.int64]:
        """The Gymnasium space of one agent's actions: `Discrete(num_actions)`."""
        return spaces.Discrete(self.num_actions)

    @property
    def num_placed(self) -> int:
        """Hook: how many distinct cells `draw` picks as starts. By default, `num_agents`.

        Raise it to get cells for other things.
        """
        return self.num_agents

    def check_scenarios(self, stack: Scenario) -> None:
        """Hook: check a user's scenarios on the host. It is not traced.

        Args:
            stack: The scenarios, in NumPy arrays with a leading axis, even if there is only one.

        Raises:
            ValueError: The task cannot play one of them. By default, that means repeated starts
                under the "follow", "priority", "strict" or "queue" rule.
        """
        if self.collisions in EXCLUSIVE_RULES:
            require_distinct_starts(stack)

    def prepare_params(self, params: Any, changed: Set[str]) -> Any:
        """Hook: check params against each other and derive tables, in `make` and `params.replace`.

        Args:
            params: The params, with their new values. Those may be traced. A list that is ragged
                comes as it was given, for this hook to pad, and so does a path in `path_options`.
            changed: The names of the new values. In `make`, that is all of them.

        Returns:
            By default, `params`. Change them with `dataclasses.replace`, which skips this hook.

        Raises:
            ValueError: The task cannot play with them.
        """
        return params

    def _check_scenarios(self, scenarios: Scenario) -> None:
        if not is_traced(scenarios):
            stack = jax.device_get(scenarios)
            self.check_scenarios(
                jax.tree.map(lambda x: x[None], stack) if stack.used.ndim == 1 else stack
            )
