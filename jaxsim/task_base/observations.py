"""What agents see, unless their task says otherwise."""

from typing import Any, Generic, TypeVar

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import DTypeLike

from jaxsim import grid
from jaxsim.grid.collisions import EXCLUSIVE_RULES
from jaxsim.state import State
from jaxsim.task_base.options import Setting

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
            default it is the `window_layers`, read through the `window_view` as
            [N, C, rows, cols]. If the task's `choices` allow `observation="none"`, that gives
            uint8 [N, 0].
        """
        if self.observation == "none":
            return jnp.zeros((self.num_agents, 0), jnp.uint8)
        if type(self).windows is not Observations.windows:
            return grid.stack_windows(self.windows(state), self._stacked_as)
        return self.window_view.read(self.window_layers(state), *self._readers(state))

    @property
    def window_view(self) -> grid.View:
        """Hook: the shape of an agent's window. By default, a square of `view_radius`."""
        return grid.View(self.view_radius)

    def window_layers(self, state: StateT) -> list[grid.Layer]:
        """Hook: what the windows of `state` show. By default, the walls and then the agents."""
        distinct = self.collisions in EXCLUSIVE_RULES
        agents = grid.Layer.of_agents(state.positions, state.present, self.size, distinct=distinct)
        return [grid.Layer(state.wall_table), agents]

    def window_headings(self, state: StateT) -> Array | None:
        """Hook: the headings [N] in `state` that are up in the windows. By default, None."""
        return None

    def windows(self, state: StateT) -> list[Array]:
        """Hook: the channels of the default observation of `state`, each [N, rows, cols].

        By default they are those of the `window_layers`. Override this for a channel that no layer
        gives, such as one that is computed from the others.
        """
        return self.window_view.channels(self.window_layers(state), *self._readers(state))

    @property
    def window_dtype(self) -> DTypeLike:
        """Hook: the dtype of the windows. By default, uint8."""
        return np.uint8

    @property
    def _stacked_as(self) -> DTypeLike | None:
        """With the default dtype, channels of a task's own are not cut down to it."""
        return None if np.dtype(self.window_dtype) == np.uint8 else self.window_dtype

    def _readers(self, state: StateT) -> tuple[Array, Array, Array | None, DTypeLike]:
        return state.positions, state.present, self.window_headings(state), self.window_dtype

    @property
    def num_channels(self) -> int:
        """Hook: the number C of channels in the default observation. By default, 2."""
        return 2

    @property
    def observation_space(self) -> spaces.Space[Any]:
        """Hook: the Gymnasium space of one agent's observation. By default, binary windows."""
        if self.observation == "none":
            return spaces.Box(0, 1, (0,), np.uint8)
        return spaces.Box(
            0, 1, (self.num_channels, *self.window_view.shape), np.dtype(self.window_dtype).type
        )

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
