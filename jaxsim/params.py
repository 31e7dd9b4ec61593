"""The values of an env that can change without a new compilation."""

import dataclasses
import os
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from jaxsim.inputs.options import settle_defaults
from jaxsim.inputs.values import HostArray, OptionError, as_array, as_scalar, is_traced, unknown
from jaxsim.scenarios.regions import Regions, find_regions
from jaxsim.scenarios.scenario import Scenario, as_walls, on_device
from jaxsim.scenarios.stacking import Capacity, as_stack, largest, pad, pad_extras
from jaxsim.task_base.options import Setting
from jaxsim.task_base.unread import require_all_read

_DTYPES = {bool: np.bool_, int: np.int32, float: np.float32}


class Params(struct.PyTreeNode):
    """The settings that can change without a new compilation, as a pytree from `jaxsim.make`.

    `params.replace(**changes)` returns a copy with new values. It converts each to its field's
    dtype, and raises `ValueError` for an unknown name or a value out of range. Traced values are
    not checked.

    A task subclasses this to add fields. A default that is a `bool`, an `int` or a `float` fixes
    the field's dtype. A field whose default is None takes an array. If a task changes the default
    of a field below to None, its `prepare_params` must fill in a value.

    Attributes:
        max_steps: The time limit, at which an episode is truncated.
        num_active: How many of the agent slots are used, from the first. By default, all.
        density: The probability that a cell of the "random" layout is a wall.
        step_reward: Paid to every active agent at each step.
        boundary_reward: Paid for a move that would cross the map's edge.
        wall_reward: Paid for a move that a wall blocks.
        collision_reward: Paid for a move that another agent blocks.
        walls: A fixed map, bool [H, W], on which each reset draws new starts and goals.
        scenarios: A stack of S scenarios that resets draw from. It cannot be given with `walls`. If
            both are None, each reset generates a map of the env's `layout`.
        scenario_weights: The relative chance of each scenario, float32 [S]. By default, equal.
    """

    _env: Setting = struct.field(pytree_node=False)
    max_steps: ArrayLike = 256
    num_active: ArrayLike = 0  # `make` sets it to the env's `num_agents`
    density: ArrayLike = 0.3
    step_reward: ArrayLike = 0.0
    boundary_reward: ArrayLike = 0.0
    wall_reward: ArrayLike = 0.0
    collision_reward: ArrayLike = 0.0
    walls: Array | None = None
    scenarios: Scenario | None = None
    scenario_weights: Array | None = None
    _regions: Regions | None = None  # derived from `walls`

    def __init_subclass__(cls, **kwargs: Any) -> None:
        settle_defaults(cls)
        super().__init_subclass__(**kwargs)  # type: ignore[no-untyped-call]
        cls.replace = _replace  # type: ignore[method-assign]  # flax has just overwritten it


def param_defaults(params_type: type[Params]) -> dict[str, Any]:
    """The options that users may set, with their defaults."""
    fields = dataclasses.fields(params_type)
    return {field.name: field.default for field in fields if not field.name.startswith("_")}


def _played_in(env: Setting, params: Any) -> Any:
    """`params` as a policy gets them. Planners ask their env, which must be the one in play."""
    return params if params._env == env else dataclasses.replace(params, _env=env)


def _replace(self: Any, **changes: Any) -> Any:
    """A copy with new values for one world, checked, and with derived tables brought up to date."""
    defaults = param_defaults(type(self))
    for name in changes.keys() - defaults.keys():
        if name in {field.name for field in dataclasses.fields(self._env)}:
            raise OptionError(f"{name} belongs to the env: pass it to jaxsim.make", name)
        raise OptionError(unknown("parameter", name, defaults), name)
    changed = set(changes)
    sources = {name: changes.pop(name) for name in _SOURCES if name in changes}
    values = {name: _value(self, name, value, defaults[name]) for name, value in changes.items()}
    params = dataclasses.replace(self, **values, **(_sources(self, sources) if sources else {}))
    params = self._env.prepare_params(params, changed)
    for name in values:
        if isinstance(value := getattr(params, name), list | tuple):
            as_array(name, value)  # the task has not converted it, so this says what is wrong
    require_all_read(self._env, params, changed)
    return params


Params.replace = _replace  # type: ignore[method-assign]
_SOURCES = ("walls", "scenarios", "scenario_weights")


def _value(params: Params, name: str, value: Any, default: Any) -> Any:
    if name in params._env.path_options and isinstance(value, str | os.PathLike):
        return value
    if default is None and value is not None:
        default = param_defaults(Params).get(name)
    if type(default) not in _DTYPES:
        try:
            given = None if value is None else as_array(name, value)
        except OptionError:
            if not isinstance(value, list | tuple):
                raise
            return value  # `prepare_params` may know how to pad ragged lists
        return None if given is None else _without_wrapping(name, given)
    env = params._env
    limits = env.limits | {"num_active": (env.limits.get("num_active", (1,))[0], env.num_agents)}
    return jnp.asarray(as_scalar(name, value, _DTYPES[type(default)], *limits.get(name, ())))


def _without_wrapping(name: str, given: HostArray) -> Array:
    """JAX cuts integers of 64 bits to 32."""
    array = jnp.array(given)
    is_cut = given.dtype != array.dtype and not is_traced(given) and given.dtype.kind in "iu"
    if is_cut and (wrong := given[given != given.astype(array.dtype)]).size:
        raise OptionError(f"{name} holds {wrong[0]:,}, which does not fit in 32 bits", name)
    return array


def _sources(params: Params, changes: dict[str, Any]) -> dict[str, Any]:
    """Where episodes come from: a stack of scenarios, one map, or else the env's layout."""
    env = params._env
    new = {name: changes.get(name, getattr(params, name)) for name in _SOURCES}
    if new["walls"] is not None and new["scenarios"] is not None:
        raise OptionError("give walls or scenarios, not both; None clears either", "walls")
    if "walls" in changes:
        new["walls"] = None if new["walls"] is None else _fitted_walls(env, new["walls"])
        new["_regions"] = None if new["walls"] is None else find_regions(new["walls"])
    if new["scenarios"] is None:
        if changes.get("scenario_weights") is not None:
            raise OptionError("scenario_weights needs scenarios", "scenario_weights")
        _require_room(env, env.size[0] * env.size[1], "cells")
        return new | {"scenario_weights": None}
    if "scenarios" in changes:
        new["scenarios"] = _fitted_stack(params, new["scenarios"])
    elif "scenario_weights" not in changes:
        return new
    return new | {"scenario_weights": _weights(changes.get("scenario_weights"), new["scenarios"])}


def _require_room(env: Setting, available: int, what: str) -> None:
    if available < max(env.num_placed, 2):
        others = env.num_placed - env.num_agents
        needed = f"{env.num_agents} agents" + (f" and {others} other things" if others else "")
        least = "" if env.num_placed > 1 else ", and needs at least 2"
        message = f"cannot place {needed}: the map has {available} {what}{least}"
        raise OptionError(message, "num_agents")


def _fitted_walls(env: Setting, value: Any) -> Array:
    walls = as_walls(value)
    if walls.shape != env.size:
        raise OptionError(
            f"walls has shape {walls.shape} but the env's size is {env.size}", "walls"
        )
    if not is_traced(walls):
        free = np.pad(~walls, 1)
        has_neighbour = free[:-2, 1:-1] | free[2:, 1:-1] | free[1:-1, :-2] | free[1:-1, 2:]
        _require_room(env, int((~walls & has_neighbour).sum()), "free cells with a free neighbour")
    return jnp.array(walls)


def _fitted_stack(params: Params, value: Any) -> Scenario:
    """Pad to the env, and to the stack that is replaced, so that nothing compiles again."""
    env, stack = params._env, as_stack(value)
    own = Capacity.of(stack)
    landmarks = getattr(env, env.landmarks_option) if env.landmarks_option else 0
    room = Capacity(*env.size, env.num_agents, 0, landmarks)
    if own.height > room.height or own.width > room.width or own.agents > room.agents:
        raise OptionError(
            f"the scenarios have size {own[:2]} and {own.agents} agents, "
            f"more than the env's size {env.size} and {env.num_agents} agents allow",
            "scenarios",
        )
    env._check_scenarios(stack)
    previous = stack if params.scenarios is None else params.scenarios
    return on_device(pad(pad_extras(stack, previous), largest([own, room, Capacity.of(previous)])))


def _weights(value: Any, stack: Scenario) -> Array:
    count = len(stack.walls)
    weights: HostArray = np.ones(count) if value is None else as_array("scenario_weights", value)
    if weights.shape != (count,):
        message = f"there are {count} scenarios but scenario_weights has shape {weights.shape}"
        raise OptionError(message, "scenario_weights")
    weights = weights.astype(np.float32)
    if not is_traced(weights) and not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        message = "scenario_weights must be finite, not negative and not all zero"
        raise OptionError(message, "scenario_weights")
    return jnp.asarray(weights)
