"""Pathfinding for robots that drive forward and turn on the spot."""

# The hooks take a `FleetState`, where those of `Pathfinding` take its parent.
# mypy: disable-error-code="override"

from typing import Any, cast

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from jaxsim import Briefing, Scenario, Scene, State, grid

from .headings import HEADINGS, check_headings, first_headings
from .pathfinding import Pathfinding, PathfindingParams, PathfindingState

_RIGHT = 4


class FleetState(PathfindingState):
    """The state of Fleet-v0.

    Attributes:
        headings: The move that "forward" makes, int32 [N]: 1 up, 2 down, 3 left or 4 right.
    """

    headings: Array


class Fleet(Pathfinding):
    """Serve goal after goal with robots that must turn to change their direction."""

    on_goal: str = "next"

    choices = {"observation": ("window", "guided", "vector", "none")}
    _extras = ("headings",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.observation == "window" and self.view_radius == 0:
            raise ValueError("a window needs a view_radius of at least 1 to show the heading")

    @property
    def num_actions(self) -> int:
        return len(grid.Drive)

    def moves_of(self, state: FleetState, actions: Array) -> Array:
        return grid.forward_moves(state.headings, actions)

    def briefing(self, state: FleetState) -> Briefing:
        return super().briefing(state).replace(headings=state.headings)

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        check_headings(stack, self.num_agents)

    def draw(self, key: Array, params: PathfindingParams) -> Scenario:
        scenario = super().draw(key, params)
        headings = 1 + grid.random_integers(key, jnp.arange(self.num_agents), len(HEADINGS))
        return scenario.replace(extras=scenario.extras | {"headings": headings})

    def start(
        self, key: Array, scenario: Scenario, state: State, params: PathfindingParams
    ) -> FleetState:
        headings = first_headings(scenario, jnp.full(self.num_agents, _RIGHT, jnp.int32))
        return FleetState(**vars(super().start(key, scenario, state, params)), headings=headings)

    def move(
        self, key: Array, state: FleetState, actions: Array, params: PathfindingParams
    ) -> FleetState:
        moved = cast("FleetState", super().move(key, state, actions, params))
        played = grid.delayed(key, actions, params.delay_probability)  # as the parent drew them
        return moved.replace(headings=grid.turned(state.headings, played))

    def window_layers(self, state: FleetState) -> list[grid.Layer]:
        return [*super().window_layers(state), grid.Layer.beside(1 << (state.headings - 1))]

    @property
    def num_channels(self) -> int:
        return super().num_channels + 1

    def observe(self, state: FleetState, params: PathfindingParams) -> Any:
        seen = super().observe(state, params)
        if self.observation != "vector":
            return seen
        facing = (state.headings[:, None] == HEADINGS) & state.present[:, None]
        return jnp.concatenate([seen, facing.astype(jnp.float32)], axis=1)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        space = cast("spaces.Box", super().observation_space)
        if self.observation != "vector":
            return space
        more = 0, len(HEADINGS)
        return spaces.Box(np.pad(space.low, more), np.pad(space.high, more, constant_values=1))

    def global_observation(self, state: FleetState, params: PathfindingParams) -> Array:
        """uint8 [7, H, W]: walls, robots, goals, and the robots that face each of the four ways."""
        facing = [state.present & (state.headings == heading) for heading in HEADINGS]
        planes = jnp.stack([grid.occupancy(state.positions, who, self.size) for who in facing])
        return jnp.concatenate([super().global_observation(state, params), planes])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (3 + len(HEADINGS), *self.size), np.uint8)

    def scene(self, state: FleetState) -> Scene:
        return super().scene(state).replace(headings=state.headings)
