"""Many worlds of one env, stepped by one compiled call on any number of devices."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Generic, cast

from jax import Array

from jaxsim.autoreset import AUTORESET_MODES
from jaxsim.env import Env, ParamsT, StateT, require_env
from jaxsim.inputs.values import OptionError, as_array, as_count, require_choice
from jaxsim.runtime.memory import require_memory
from jaxsim.scenarios import Scenario
from jaxsim.sharding import WorldMapper, reset_some, step_all
from jaxsim.state import BatchTimeStep
from jaxsim.task_base.arguments import as_actions, require_scenario, require_state


@dataclasses.dataclass(frozen=True)
class Batch(Generic[StateT, ParamsT]):
    """Many worlds of one env, stepped by one compiled call.

    Every array of a state or a time step gains a leading world axis.

    Args:
        env: An env from `jaxsim.make`.
        num_worlds: The number B of worlds.
        autoreset: When a world that is done is reset: in the "same_step", in the "next_step", which
            ignores its actions and pays 0, or never ("off").
        per_world_params: Whether the params have a leading world axis too.
        devices: JAX devices to shard the worlds over. Results do not depend on their number.

    Raises:
        ValueError: The worlds cannot be divided evenly among the devices, or cannot fit in memory.
    """

    env: Env[StateT, ParamsT]
    num_worlds: int
    _: dataclasses.KW_ONLY
    autoreset: str = "same_step"
    per_world_params: bool = False
    devices: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        require_env(self.env)
        num_worlds = as_count("num_worlds", self.num_worlds, 1)
        if not isinstance(self.devices, Iterable | None):
            raise ValueError(f"devices must be a list such as jax.devices(), got {self.devices!r}")
        devices = None if self.devices is None else tuple(self.devices)
        vars(self).update(num_worlds=num_worlds, devices=devices)
        require_choice("autoreset", self.autoreset, AUTORESET_MODES)
        if devices is not None and (not devices or num_worlds % len(devices)):
            message = f"{num_worlds} worlds cannot be divided evenly among {len(devices)} devices"
            raise OptionError(message, "num_worlds")
        require_memory(f"{num_worlds:,} worlds", num_worlds * self.env._least_bytes(), devices)

    def reset(self, key: Array, params: ParamsT) -> tuple[StateT, BatchTimeStep]:
        """Start an episode in every world.

        Args:
            key: World i starts as `env.reset(jax.random.split(key, num_worlds)[i], params)`.
            params: The env's params.

        Returns:
            The first states and time steps.
        """
        return cast("tuple[StateT, BatchTimeStep]", WorldMapper(self).reset(key, None, params))

    def reset_to(
        self, key: Array, scenarios: Scenario, params: ParamsT
    ) -> tuple[StateT, BatchTimeStep]:
        """Start every world from a given scenario. Later auto-resets draw from `params` as usual.

        Args:
            key: A JAX random key.
            scenarios: A stack of B scenarios of the env's shape. World i starts from scenario i.
            params: The env's params.

        Returns:
            The first states and time steps.
        """
        require_scenario(self.env, scenarios, leading=(self.num_worlds,))
        self.env._check_scenarios(scenarios)
        return cast("tuple[StateT, BatchTimeStep]", WorldMapper(self).reset(key, scenarios, params))

    def reset_where(
        self, key: Array, state: StateT, mask: Any, params: ParamsT
    ) -> tuple[StateT, BatchTimeStep]:
        """Reset some worlds as `reset` would, and leave the others as they are.

        Args:
            key: A JAX random key.
            state: The batch's states.
            mask: bool [B], true for the worlds to reset.
            params: The env's params.

        Returns:
            The states and time steps of all worlds, with rewards of 0.
        """
        require_state(state, leading=(self.num_worlds,))
        mask = mask if isinstance(mask, Array) else as_array("mask", mask)
        if mask.shape != (self.num_worlds,) or mask.dtype != bool:
            wanted = f"bool of shape ({self.num_worlds},)"
            raise ValueError(f"mask must be {wanted}, got {mask.dtype} of shape {mask.shape}")
        return cast("tuple[StateT, BatchTimeStep]", reset_some(self, key, state, mask, params))

    def step(
        self, key: Array, state: StateT, actions: Any, params: ParamsT
    ) -> tuple[StateT, BatchTimeStep]:
        """Advance every world by one step, and reset those that are done as `autoreset` says.

        Args:
            key: One JAX random key. Pass a new one at each step, since resets draw from it.
            state: The batch's states.
            actions: Integers [B, N].
            params: The env's params.

        Returns:
            The next states and time steps. After a reset in the same step, the state, `obs`,
            `active` and `action_mask` belong to the new episode, and the other fields to the old.
        """
        require_state(state, leading=(self.num_worlds,))
        actions = as_actions(actions, (self.num_worlds, self.env.num_agents))
        return cast(
            "tuple[StateT, BatchTimeStep]", step_all(self, None, key, state, actions, params)
        )
