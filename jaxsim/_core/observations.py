"""What agents see, unless their task says otherwise."""

from typing import Any, Generic, TypeVar

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array

from jaxsim import grid
from jaxsim._core.setting import Setting
from jaxsim.grid._collisions import EXCLUSIVE_RULES
from jaxsim.state import State

StateT = TypeVar("StateT", bound=State)
ParamsT = TypeVar("ParamsT")


class Observations(Setting, Generic[StateT, ParamsT]):
    """The hooks of an `Env` that make observations."""

    def observe(self, state: StateT, params: ParamsT) -> Any:
        """Hook: compute every agent's observation.

        Args:
            state: One world's state.
            params: The task's params.

        Returns:
            An array [N, ...] or a pytree of them, with zeros for agents that are not `present`. By
            default it is the `windows`, stacked as uint8 [N, C, 2r+1, 2r+1]. If the task's
            `choices` allow `observation="none"`, that gives uint8 [N, 0].
        """
        if self.observation == "none":
            return jnp.zeros((self.num_agents, 0), jnp.uint8)
        return grid.stack_windows(self.windows(state))

    def windows(self, state: StateT) -> list[Array]:
        """Hook: the channels of the default observation of `state`, each uint8 [N, 2r+1, 2r+1].

        By default there are two, of zeros and ones: walls and agents.
        """
        distinct = self.collisions in EXCLUSIVE_RULES
        return [
            state.wall_table.read(state.positions, state.present),
            grid.agent_windows(
                state.positions, state.present, self.size, self.view_radius, distinct
            ),
        ]

    @property
    def num_channels(self) -> int:
        """Hook: the number C of channels that `windows` returns. By default, 2."""
        return 2

    @property
    def observation_space(self) -> spaces.Space[Any]:
        """Hook: the Gymnasium space of one agent's observation. By default, binary windows."""
        windows = self.num_channels, *[2 * self.view_radius + 1] * 2
        return spaces.Box(0, 1, (0,) if self.observation == "none" else windows, np.uint8)

    @property
    def observation_terms(self) -> tuple[str, ...]:
        """Hook: the options, other than `observation`, that decide what its numbers mean.

        A checkpoint is refused if it was trained with other values of them, even where the shapes
        agree. By default there are none.
        """
        return ()

    def mirrored(self, obs: Any, transposed: bool) -> Any:
        """Hook: what the agents would observe in the mirror image of their world.

        Write it if the task's rules are the same in that image, with each move mirrored. Imitation
        can then learn from all eight images of a sample.

        Args:
            obs: The observations [N, ...] of one world.
            transposed: Whether rows and columns change places. Otherwise, up and down do.

        Raises:
            ValueError: The task knows no such symmetry, which is the default.
        """
        name = type(self).__name__
        raise ValueError(f'{name} cannot mirror its observation "{self.observation}"')

    def global_observation(self, state: StateT, params: ParamsT) -> Array:
        """Hook: observe the whole world, for a centralized critic.

        Args:
            state: One world's state.
            params: The task's params.

        Returns:
            An array in `global_space`. By default it is uint8 [2, H, W]: walls and agents.
        """
        agents = grid.occupancy(state.positions, state.present, self.size)
        return jnp.stack([state.walls, agents]).astype(jnp.uint8)

    @property
    def global_space(self) -> spaces.Space[Any]:
        """Hook: the Gymnasium space of `global_observation`."""
        return spaces.Box(0, 1, (2, *self.size), np.uint8)

    def _least_bytes(self) -> int:
        """A lower bound on the memory that one world takes while it is stepped."""
        observation = spaces.flatdim(self.observation_space)
        return 4 * self.size[0] * self.size[1] + self.num_agents * (32 + observation)
