"""A `Batch` that keeps its state and speaks NumPy or JAX, with one compiled call a step."""

import functools
import os
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.error import ResetNeeded
from jax import Array, lax

from jaxsim.adapters.controlled import Result, Sight, View, World
from jaxsim.adapters.transfer import Parcel, Shared, fetch, pack, shared, unpack
from jaxsim.autoreset import WorldAfter
from jaxsim.batch import Batch
from jaxsim.runtime.memory import call_if_it_fits
from jaxsim.xla.keys import fold_in, split
from jaxsim.xla.restart import restart_where

# From this many worlds on, so many steps end an episode that metrics are not worth a second call.
_MANY_WORLDS = 32


class NotRunning(ResetNeeded, ValueError):
    """A step that needs a reset first. Gymnasium's users catch the one base, and ours the other."""


class _Plan(NamedTuple):
    """What a compiled call depends on, apart from the view."""

    batch: Batch[Any, Any]
    autoreset: str
    rows: tuple[int, ...]  # the leading shape of results
    on_device: bool  # whether results stay there


class _Live(NamedTuple):
    key: Array  # uint32 [2]
    worlds: World  # each leaf leads with the worlds
    # With "same_step", resets leave their first sights here, and the host fetches only those. That
    # spares each step a second copy of all observations.
    firsts: Sight | None


class StepArrays(NamedTuple):
    """Arrays that lead with the rows: worlds, or with "each" the agents of world after world."""

    obs: Any
    info: dict[str, Any]
    reward: np.ndarray  # float32 [rows]
    terminated: np.ndarray  # bool [rows]
    truncated: np.ndarray  # bool [rows]
    final_metrics: Parcel | None = None  # for `StatefulBatch.metrics`, from before any reset
    final: Sight | None = None  # with "same_step": the last sights of the rows that ended,
    # or on the device those of all rows


class StatefulBatch:
    def __init__(
        self, view: View, num_worlds: int | None, autoreset: str, on_device: bool = False
    ) -> None:
        """With None for `num_worlds`, there is one world, and results have no axis of rows."""
        _first_process()
        self.view, self.on_device = view, on_device
        # The view, not the batch, knows when a learner's episode ends.
        batch = Batch(view.env, num_worlds or 1, autoreset="off")
        self.num_worlds = batch.num_worlds
        self.num_rows = self.num_worlds * (view.env.num_agents if view.control == "each" else 1)
        plan = _Plan(batch, autoreset, (self.num_rows,) if num_worlds else (), on_device)
        self._plan, self._without_resets = shared(plan), shared(plan._replace(autoreset="off"))
        self._live: Parcel | None = None  # of a `_Live`
        self._masks: Any = None  # as in the last `info`

    @functools.cached_property
    def _packed_view(self) -> Parcel:
        """Made at the first reset. Packing runs JAX, so it must follow the check for a fork."""
        return pack(self.view)

    @property
    def state(self) -> Any:
        """The task's state of every world, valid until the next step."""
        return unpack(self.require_running()).worlds.state

    def action_masks(self) -> np.ndarray:
        """bool [rows, A], or with "team" [rows, N * A], as sb3-contrib takes them."""
        self.require_running()
        masks: np.ndarray = self._masks.reshape(self.num_rows, -1) != 0
        return masks

    def metrics(self, step: StepArrays | None = None) -> dict[str, Any]:
        """[rows] each: those of the episodes so far, or of those that the last `step` was in."""
        kept = None if step is None else step.final_metrics
        metrics: dict[str, Any] = fetch(
            kept or _metrics(self._plan, self._packed_view, self.require_running())
        )
        return metrics

    def require_running(self) -> Parcel:
        if self._live is None:
            raise NotRunning("call reset() first: no episode is running")
        return self._live

    def reset(self, rng: np.random.Generator, mask: np.ndarray | None = None) -> Sight:
        """Start all worlds, or those in `mask`, bool [worlds]. Later draws follow from `rng`."""
        _require_unforked()
        before = None if mask is None else self.require_running()
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        # The check of memory knows a program by its leaves, and a `Shared` plan has none.
        args = self._plan.value, self._packed_view, key, before, mask
        if self._live is None:
            live, shown = call_if_it_fits(f"{self.num_worlds:,} worlds", None, _reset, *args)
        else:
            live, shown = _reset(*args)
        sight: Sight = shown if self.on_device else fetch(shown)
        self._live, self._masks = live, sight.info["action_mask"].copy()
        return sight

    def step(self, actions: np.ndarray, may_reset: bool = True) -> StepArrays:
        """Take `actions` that the view has checked. The caller may know that no reset is due."""
        live = self.require_running()
        # In a small batch, the mere chance of a reset is a quarter of a call's time.
        plan = self._plan if may_reset or live.apart else self._without_resets
        # The call consumes the old state. If it is interrupted, there is none to go on from.
        self._live = None
        live, shown = _step(plan, self._packed_view, live, actions)
        step: StepArrays = shown if self.on_device else fetch(shown)
        if self.on_device:
            self._live = live
            return step
        if self._plan.value.autoreset == "same_step":
            sight, ended = Sight(step.obs, step.info), step.terminated | step.truncated
            step = step._replace(final=self._swap_in_firsts(live, sight, ended))
        self._live, self._masks = live, step.info["action_mask"].copy()
        return step

    def _swap_in_firsts(self, live: Parcel, sight: Sight, ended: np.ndarray) -> Sight | None:
        """Give the last sights of the worlds that `ended` [rows], and write in their first."""
        if not np.count_nonzero(ended):
            return None
        rows: np.ndarray = np.arange(self.num_rows).reshape(self.num_worlds, -1)
        worlds = np.flatnonzero(ended[rows].all(axis=1)).astype(np.int32)
        if not len(worlds):
            return None
        # Padding to a power of 8 keeps the compilations few.
        padded = min(8 ** -(-len(worlds).bit_length() // 3), self.num_worlds)
        firsts = fetch(_firsts_of(self.view.control, live, np.resize(worlds, padded)))
        rows = rows[worlds].ravel()
        final: Sight = jax.tree.map(lambda leaf: leaf[rows], sight)
        for leaf, new in zip(jax.tree.leaves(sight), jax.tree.leaves(firsts), strict=True):
            leaf[rows] = new[: len(rows)]
        return final


@functools.cache
def _first_process() -> int:
    """The process that made the first adapter. One that is forked from it inherits the answer."""
    return os.getpid()


def _require_unforked() -> None:
    if os.getpid() != _first_process():
        raise ValueError(
            "this process was forked from one that uses JAX, so it would hang. Start workers with "
            '"spawn", as in vector_kwargs={"context": "spawn"} of gymnasium.make_vec, or leave '
            "vectorization_mode at its default, which steps all worlds in one call"
        )


@functools.partial(jax.jit, static_argnums=0)
def _reset(
    plan: _Plan, packed_view: Parcel, words: Array, live: Parcel | None, mask: Array | None
) -> tuple[Parcel, Any]:
    """The new `_Live`, and a `Sight` by row, which is packed unless it stays on the device."""
    (batch, autoreset, rows, on_device), view = plan, unpack(packed_view)
    words, key = _split(words, 1)
    if live is None or mask is None:
        worlds, sight = jax.vmap(view.start)(split(key, batch.num_worlds))
    else:
        worlds, common = unpack(live).worlds, jax.tree.map(lambda leaf: leaf[None], (view, key))
        inputs = *common, jnp.arange(len(mask), dtype=jnp.uint32)
        worlds, sight = restart_where(mask, _start, inputs, (worlds, jax.vmap(view.look)(worlds)))
    shown = _by_row(view.control, sight, rows)
    keeps_firsts = autoreset == "same_step" and not on_device
    firsts = jax.tree.map(jnp.zeros_like, sight) if keeps_firsts else None
    return pack(_Live(words, worlds, firsts)), shown if on_device else pack(shown)


def _start(inputs: tuple[View, Array, Array]) -> tuple[World, Sight]:
    view, key, index = inputs
    return view.start(fold_in(key, index))


@functools.partial(jax.jit, donate_argnums=2)
def _step(
    plan: Shared[_Plan], packed_view: Parcel, live: Parcel, actions: Array
) -> tuple[Parcel, Any]:
    """The next `_Live`, and `StepArrays`, which are packed unless they stay on the device."""
    after, step = _unpacked_step(plan.value, unpack(packed_view), unpack(live), actions)
    return pack(after), step if plan.value.on_device else pack(step)


def _unpacked_step(
    plan: _Plan, view: View, live: _Live, actions: Array
) -> tuple[_Live, StepArrays]:
    words, policy_key, step_key, reset_key = _split(live.key, 3)
    worlds, result = _play(plan.batch, view, live.worlds, actions, policy_key, step_key)
    restart = functools.partial(_restart_ended, plan, view, reset_key, live.worlds, worlds)
    if live.firsts is not None:
        # The host gets the last sights, and swaps in the first ones where an episode has ended.
        after = restart(live.firsts, result)
        return _Live(words, after.state, after.seen), _step_arrays(plan, view, result, None)
    after = restart(result.sight, result)
    final = result.sight if plan.autoreset == "same_step" else None
    shown = result._replace(sight=after.seen, **after.earned)
    return _Live(words, after.state, None), _step_arrays(plan, view, shown, final)


def _play(
    batch: Batch[Any, Any], view: View, worlds: World, actions: Array, policy_key: Array, key: Array
) -> tuple[World, Result]:
    """One step of every world with no reset. The view's policy acts for the other agents."""
    actions = actions.reshape(batch.num_worlds, *view.action_shape)
    keys = split(policy_key, batch.num_worlds)
    carry, actions = jax.vmap(view.joint_actions)(keys, worlds, actions)
    state, ts = batch.step(key, worlds.state, actions, view.params)
    return jax.vmap(view.conclude)(state, ts, carry)


def _restart_ended(
    plan: _Plan, view: View, key: Array, before: World, now: World, sights: Sight, result: Result
) -> WorldAfter:
    """By the plan's rule of auto-reset. A world that restarts writes over its row of `sights`."""
    earned = {name: getattr(result, name) for name in ("reward", "terminated", "truncated")}
    restart = jax.vmap(functools.partial(view.auto_reset, plan.autoreset), (0, 0, None, 0))
    indices = jnp.arange(plan.batch.num_worlds, dtype=jnp.uint32)
    return restart(before, WorldAfter(now, sights, earned), key, indices)


def _step_arrays(plan: _Plan, view: View, result: Result, final: Sight | None) -> StepArrays:
    """From results by world to arrays by row."""
    sight, reward, terminated, truncated, metrics = _by_row(view.control, result, plan.rows)
    keeps_metrics = plan.autoreset == "same_step" or plan.batch.num_worlds >= _MANY_WORLDS
    kept, final = pack(metrics) if keeps_metrics else None, _by_row(view.control, final, plan.rows)
    return StepArrays(sight.obs, sight.info, reward, terminated, truncated, kept, final)


@functools.partial(jax.jit, static_argnums=0)
def _firsts_of(control: str, live: Parcel, worlds: Array) -> Parcel:
    firsts = jax.tree.map(lambda leaf: leaf[worlds], unpack(live).firsts)
    return pack(_by_row(control, firsts))


@jax.jit
def _metrics(plan: Shared[_Plan], packed_view: Parcel, live: Parcel) -> Parcel:
    view = unpack(packed_view)
    metrics = jax.vmap(view.metrics)(unpack(live).worlds.state)
    return pack(_by_row(view.control, metrics, plan.value.rows))


def _by_row(control: str, tree: Any, rows: tuple[int, ...] | None = None) -> Any:
    if control == "each":
        return jax.tree.map(lambda leaf: lax.collapse(leaf, 0, 2), tree)
    return jax.tree.map(lambda leaf: leaf[0], tree) if rows == () else tree


def _split(words: Array, count: int) -> tuple[Array, ...]:
    """The words of the next key, then `count` keys. Bare words can be packed."""
    keys = split(jax.random.wrap_key_data(words, impl="threefry2x32"), count + 1)
    return jax.random.key_data(keys[0]), *keys[1:]
