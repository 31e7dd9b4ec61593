"""How a batch lays its worlds out on devices, and resets and steps them. Users see `Batch`."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.sharding import Mesh, PartitionSpec
from jax.typing import ArrayLike

from jaxsim.autoreset import RESET_FOLD, Start, WorldAfter, auto_reset
from jaxsim.runtime.memory import call_if_it_fits
from jaxsim.scenarios import Scenario
from jaxsim.state import BatchTimeStep, TimeStep
from jaxsim.task_base.arguments import require_params
from jaxsim.xla.keys import fold_in, split, typed_key
from jaxsim.xla.restart import restart_where

_AXIS = "worlds"
_SEEN = ("obs", "active", "action_mask")
_compiled = functools.partial(jax.jit, static_argnums=0, inline=True)


class Part(struct.PyTreeNode):
    """Makes a batch play worlds of a larger one, from `first` on, exactly as that one would."""

    first: ArrayLike  # int32 []
    total: int = struct.field(pytree_node=False)


@dataclasses.dataclass(frozen=True)
class WorldMapper:
    batch: Any  # a `Batch`
    part: Part | None = None

    def reset(self, key: Array, scenarios: Scenario | None, params: Any) -> Any:
        what, args = f"{self.batch.num_worlds:,} worlds", (self.part, key, scenarios, params)
        return call_if_it_fits(what, self.batch.devices, _reset, self.batch, *args)

    def keys(self, key: Array) -> Array:
        """One for each world."""
        if self.part is None:
            return split(typed_key(key), self.batch.num_worlds)
        keys = split(typed_key(key), self.part.total)
        return jax.lax.dynamic_slice_in_dim(keys, self.part.first, self.batch.num_worlds)

    def vmap(self, function: Callable[..., Any], num_args: int) -> Callable[..., Any]:
        """Map over the worlds of `num_args` arguments, which params follow."""
        return jax.vmap(function, (*[0] * num_args, 0 if self.batch.per_world_params else None))

    def by_world(self, params: Any) -> Any:
        """`params` with a world axis, of length 1 if the worlds share them."""
        return params if self.batch.per_world_params else jax.tree.map(lambda x: x[None], params)

    def on_devices(
        self, local: Callable[..., Any], shared: Any, params: Any, *by_world: Any
    ) -> Any:
        """Run `local(shared, params, *by_world)` on each device's own worlds."""
        batch = self.batch
        require_params(batch.env, params)
        leading = (batch.num_worlds,) if batch.per_world_params else ()
        if jnp.shape(params.max_steps) != leading:
            raise ValueError(
                f"with per_world_params={batch.per_world_params}, params need leading axes "
                f"{leading}, got {jnp.shape(params.max_steps)}"
            )
        if batch.devices is None:
            return local(shared, params, *by_world)
        apart, whole = PartitionSpec(_AXIS), PartitionSpec()
        return jax.shard_map(
            local,
            mesh=Mesh(np.array(batch.devices), (_AXIS,)),
            in_specs=(whole, apart if batch.per_world_params else whole, *[apart] * len(by_world)),
            out_specs=apart,
            check_vma=False,
        )(shared, params, *by_world)


@_compiled
def _reset(batch: Any, part: Part | None, key: Array, scenarios: Any, params: Any) -> Any:
    env, worlds = batch.env, WorldMapper(batch, part)

    def one(key: Array, scenario: Scenario | None, params: Any) -> Any:
        return env.reset(key, params) if scenario is None else env.reset_to(key, scenario, params)

    def local(_: None, params: Any, keys: Array, scenarios: Scenario | None) -> Any:
        state, ts = worlds.vmap(one, 2)(keys, scenarios, params)
        return state, _with_finals(env, ts, state, ts)

    return worlds.on_devices(local, None, params, worlds.keys(key), scenarios)


@_compiled
def reset_some(batch: Any, key: Array, state: Any, mask: Array, params: Any) -> Any:
    env, worlds = batch.env, WorldMapper(batch)

    def local(_: None, params: Any, keys: Array, state: Any, mask: Array) -> Any:
        ts = worlds.vmap(env._timestep, 1)(state, params)
        inputs = keys, worlds.by_world(params)
        fresh, shown = restart_where(mask, lambda x: env.reset(*x), inputs, (state, ts))
        return fresh, _with_finals(env, shown, state, ts)

    return worlds.on_devices(local, None, params, worlds.keys(key), state, mask)


@_compiled
def step_all(
    batch: Any, part: Part | None, key: Array, state: Any, actions: Array, params: Any
) -> Any:
    env, worlds = batch.env, WorldMapper(batch, part)

    def start(params: Any, key: Array) -> WorldAfter:
        return _as_moment(*env.reset(key, params))

    def one(key: Array, index: Array, before: Any, actions: Array, params: Any) -> Any:
        stepped, ts = env.step(fold_in(key, index), before, actions, params)
        anew = Start(start, params, key, (index, RESET_FOLD))
        after = auto_reset(batch.autoreset, _as_moment(stepped, ts), before.done, ts.done, anew)
        return after.state, TimeStep(**after.seen, **after.earned), stepped, ts

    def local(key: Array, params: Any, *by_world: Any) -> Any:
        state, shown, stepped, ts = worlds.vmap(functools.partial(one, key), 3)(*by_world, params)
        return state, _with_finals(env, shown, stepped, ts)

    indices = jnp.arange(batch.num_worlds, dtype=jnp.uint32)
    if part is not None:
        indices += jnp.asarray(part.first, jnp.uint32)
    return worlds.on_devices(local, typed_key(key), params, indices, state, actions)


def _with_finals(env: Any, ts: TimeStep, final_state: Any, final: TimeStep) -> BatchTimeStep:
    metrics = jax.vmap(env.metrics)(final_state)
    return BatchTimeStep(**vars(ts), final_obs=final.obs, final_state=final_state, metrics=metrics)


def _as_moment(state: Any, ts: TimeStep) -> WorldAfter:
    earned = dict(vars(ts))
    return WorldAfter(state, {name: earned.pop(name) for name in _SEEN}, earned)
