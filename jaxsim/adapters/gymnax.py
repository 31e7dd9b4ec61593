"""One world as a gymnax `Environment`."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from gymnax.environments import environment, spaces
from jax import Array

from jaxsim.adapters.controlled import (
    Result,
    Sight,
    View,
    World,
    make_view,
    require_one_row,
    require_one_worlds_params,
    reset_world,
    step_world,
)
from jaxsim.adapters.spaces import convert_space
from jaxsim.env import Env
from jaxsim.inputs.values import is_traced
from jaxsim.params import Params, _played_in
from jaxsim.policy import PolicyLike


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GymnaxParams:
    """A task's params, with `max_steps` also under gymnax's name for it."""

    task: Any

    @property
    def max_steps_in_episode(self) -> Any:
        """A Python int where it can be one, since callers use it as the length of a scan."""
        steps = self.task.max_steps
        return steps if is_traced(steps) or jnp.ndim(steps) else int(steps)

    def replace(self, **changes: Any) -> "GymnaxParams":
        if "max_steps_in_episode" in changes:
            changes["max_steps"] = changes.pop("max_steps_in_episode")
        return GymnaxParams(self.task.replace(**changes))


AnyParams = GymnaxParams | Params | None


class _JointActions(spaces.Box):
    """gymnax has no `MultiDiscrete`, and a plain `Box` would never sample the last action."""

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, self.shape, self.low, self.high + 1, self.dtype)


class GymnaxEnv(environment.Environment):
    """Overrides `reset` and `step`: the inherited ones compile per object and reset every step."""

    def __init__(
        self,
        env: Env[Any, Any],
        params: Params,
        control: str,
        policy: PolicyLike | str | None,
        legacy_step: bool,
    ) -> None:
        require_one_row(control)
        self._view = make_view(env, params, control, policy)
        self._legacy_step = legacy_step

    @property
    def default_params(self) -> GymnaxParams:
        return GymnaxParams(self._view.params)

    @property
    def name(self) -> str:
        return type(self._view.env).__name__

    @property
    def num_actions(self) -> int:
        """Of one agent."""
        return self._view.env.num_actions

    def action_space(self, params: AnyParams = None) -> Any:
        if self._view.control == "one":
            return spaces.Discrete(self.num_actions)
        return _JointActions(0, self.num_actions - 1, self._view.action_shape, jnp.int32)

    def observation_space(self, params: AnyParams = None) -> Any:
        return convert_space(self._view.observation_space, spaces)

    def reset(self, key: Array, params: AnyParams = None) -> tuple[Any, World]:
        world, sight = reset_world(self._with(params), key)
        return sight.obs, world

    reset_env = reset

    def step(
        self, key: Array, state: World, action: Any, params: AnyParams = None
    ) -> tuple[Any, ...]:
        """`(obs, state, reward, terminated, truncated, info)`, or with one flag if legacy."""
        world, sight, result = self._step(key, state, action, params, autoreset=True)
        flags = {"terminated": result.terminated, "truncated": result.truncated}
        info = {**_info(sight, result), **flags, "final_observation": result.sight.obs}
        if self._legacy_step:
            return sight.obs, world, result.reward, result.terminated | result.truncated, info
        return sight.obs, world, result.reward, result.terminated, result.truncated, info

    def step_env(
        self, key: Array, state: World, action: Any, params: AnyParams = None
    ) -> tuple[Any, World, Array, Array, dict[str, Any]]:
        world, sight, result = self._step(key, state, action, params, autoreset=False)
        return sight.obs, world, result.reward, result.terminated, _info(sight, result)

    def get_obs(self, state: World, params: AnyParams = None, key: Array | None = None) -> Any:
        return self._with(params).look(state).obs

    def is_terminated(self, state: World, params: AnyParams = None) -> Array:
        return self._view.flags(state.state)[0]

    def is_truncated(self, state: World, params: AnyParams = None) -> Array:
        return self._view.flags(state.state)[1]

    def _step(
        self, key: Array, world: World, action: Any, params: AnyParams, autoreset: bool
    ) -> tuple[World, Sight, Result]:
        action = self._view.checked(action, self._view.action_shape)
        stepped: tuple[World, Sight, Result]
        stepped = step_world(self._with(params), key, world, action, autoreset)
        return stepped

    def _with(self, params: AnyParams) -> View:
        if params is None:
            return self._view
        task = params.task if isinstance(params, GymnaxParams) else params
        require_one_worlds_params(self._view.env, task)
        return self._view.replace(params=_played_in(self._view.env, task))


def _info(sight: Sight, result: Result) -> dict[str, Any]:
    """As in `Batch`, the mask is for the next action and the rest tells of the step taken."""
    mask = sight.info["action_mask"]
    return {**result.sight.info, "action_mask": mask, "metrics": result.metrics}
