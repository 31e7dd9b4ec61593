"""A `Batch` that keeps its state and speaks NumPy: one compiled call and one transfer a step."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.error import ResetNeeded
from jax import Array

from jaxsim._restart import restart_where
from jaxsim.adapters._transfer import pack, unpack
from jaxsim.adapters._view import Result, Sight, View, World
from jaxsim.batch import Batch


class NotRunning(ResetNeeded, ValueError):
    """A step that needs a reset first. Gymnasium's users catch the one base, and ours the other."""


class _Live(NamedTuple):
    key: Array  # uint32 [2]
    worlds: World  # each leaf leads with the worlds


class Step(NamedTuple):
    """Arrays that lead with the rows: worlds, or with "each" the agents of world after world."""

    obs: Any
    info: dict[str, Any]
    reward: np.ndarray  # float32 [rows]
    terminated: np.ndarray  # bool [rows]
    truncated: np.ndarray  # bool [rows]
    metrics: dict[str, Any]  # [rows] each
    final: Sight | None  # with "same_step": from before the reset


class Runner:
    def __init__(self, view: View, num_worlds: int, autoreset: str) -> None:
        self.view, self._autoreset = view, autoreset
        # The view, not the batch, knows when a learner's episode ends.
        self._batch = Batch(view.env, num_worlds, autoreset="off")
        self.num_worlds = self._batch.num_worlds
        self.num_rows = self.num_worlds * (view.env.num_agents if view.control == "each" else 1)
        self._live: _Live | None = None

    @property
    def state(self) -> Any:
        """The task's state of every world, valid until the next step."""
        return self.require_running().worlds.state

    def require_running(self) -> _Live:
        if self._live is None:
            raise NotRunning("call reset() first: no episode is running")
        return self._live

    def reset(self, rng: np.random.Generator, mask: np.ndarray | None = None) -> Sight:
        """Start all worlds, or those in `mask`, bool [worlds]. Later draws follow from `rng`."""
        worlds = None if mask is None else self.require_running().worlds
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        live, sight = _reset(self._batch, self.view, key, worlds, mask)
        obs, info = self._fetch(sight)
        self._live = live
        return Sight(obs, info)

    def step(self, actions: np.ndarray) -> Step:
        """Take `actions` that the view has checked."""
        live = self.require_running()
        actions = actions.reshape(self.num_worlds, *self.view.action_shape)
        # The call consumes the old state. If it is interrupted, there is none to go on from.
        self._live = None
        live, shown = _step(self._batch, self._autoreset, self.view, live, actions)
        ((obs, info), reward, terminated, truncated, metrics), final = self._fetch(shown)
        self._live = live
        return Step(obs, info, reward, terminated, truncated, metrics, final)

    def _fetch(self, packed: Any) -> Any:
        tree = unpack(packed)
        if self.view.control != "each":
            return tree
        return jax.tree.map(lambda leaf: leaf.reshape(self.num_rows, *leaf.shape[2:]), tree)


def row_of(tree: Any, row: int) -> Any:
    """One row of every leaf, as data of its own."""

    def pick(leaf: np.ndarray) -> Any:
        # `SyncVectorEnv` would gather NumPy's bools into an array of objects.
        return bool(leaf[row]) if leaf.ndim == 1 and leaf.dtype == bool else leaf[row].copy()

    return jax.tree.map(pick, tree)


@functools.partial(jax.jit, static_argnums=0)
def _reset(
    batch: Batch[Any, Any], view: View, words: Array, worlds: World | None, mask: Array | None
) -> tuple[_Live, Any]:
    """The new state, and a packed `Sight`."""
    words, key = _split(words, 1)
    if worlds is None or mask is None:
        worlds, sight = jax.vmap(view.start)(batch._keys(key))
    else:
        worlds, sight = _restart(view, key, mask, worlds, jax.vmap(view.look)(worlds))
    return _Live(words, worlds), pack(sight)


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=3)
def _step(
    batch: Batch[Any, Any], autoreset: str, view: View, live: _Live, actions: Array
) -> tuple[_Live, Any]:
    """The next state, and packed together a `Result` and the final `Sight`, if there is one."""
    words, policy_key, step_key, reset_key = _split(live.key, 3)
    before = live.worlds
    carry, actions = jax.vmap(view.joint_actions)(batch._keys(policy_key), before, actions)
    state, ts = batch.step(step_key, before.state, actions, view.params)
    worlds, result = jax.vmap(view.conclude)(state, ts, carry)
    if autoreset == "off":
        return _Live(words, worlds), pack((result, None))

    same_step = autoreset == "same_step"
    ended = jax.vmap(view.ended)(state if same_step else before.state)
    worlds, sight = _restart(view, reset_key, ended, worlds, result.sight)
    if same_step:
        return _Live(words, worlds), pack((result._replace(sight=sight), result.sight))
    # The step that only resets pays nothing and ends nothing.
    played = jnp.expand_dims(~ended, range(1, result.reward.ndim))
    reward = jnp.where(played, result.reward, 0)
    flags = result.terminated & played, result.truncated & played
    return _Live(words, worlds), pack((Result(sight, reward, *flags, result.metrics), None))


def _restart(
    view: View, key: Array, mask: Array, worlds: World, sight: Sight
) -> tuple[World, Sight]:
    def start(inputs: tuple[tuple[View, Array], Array]) -> tuple[World, Sight]:
        (view, key), index = inputs
        return view.start(jax.random.fold_in(key, index))

    shared = jax.tree.map(lambda leaf: leaf[None], (view, key))
    indices = jnp.arange(len(mask), dtype=jnp.uint32)
    return restart_where(mask, start, (shared, indices), (worlds, sight))


def _split(words: Array, count: int) -> tuple[Array, ...]:
    """The words of the next key, then `count` keys. Bare words are cheaper to pass to `jit`."""
    keys = jax.random.split(jax.random.wrap_key_data(words, impl="threefry2x32"), count + 1)
    return jax.random.key_data(keys[0]), *keys[1:]
