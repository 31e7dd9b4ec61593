"""Policies whose choices are made by plain Python, which compiled code calls in each step."""

import dataclasses
import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.inputs.values import as_array
from jaxsim.runtime.callbacks import call_host, in_callback
from jaxsim.state import TimeStep
from jaxsim.task_base.arguments import as_actions

T = TypeVar("T")

# Each device calls from a thread of its own, and a user's code need not be safe for that.
_one_at_a_time = threading.RLock()


class Hosted(struct.PyTreeNode):
    """A base for the policies that want all worlds in one call, and so on one device."""


def is_hosted(policy: Any) -> bool:
    """Also if such a policy is a part of `policy`."""
    parts = jax.tree.leaves(policy, is_leaf=lambda node: isinstance(node, Hosted))
    return any(isinstance(part, Hosted) for part in parts)


def call_for_all_worlds(function: Callable[[Array, Any], T], like: T, key: Array, given: Any) -> T:
    """`function(words, given)` in NumPy, where each array leads with one axis of worlds.

    `words` are the bits of `key`. This sees one world, whose results have the shapes of `like`.
    """

    def call(arguments: Any) -> Any:
        axes = arguments[0].shape[:-1]  # one for each `vmap`

        def flat(leaf: Any) -> Any:
            return leaf.reshape(math.prod(axes), *leaf.shape[len(axes) :])

        with _one_at_a_time, in_callback():
            results = function(*jax.tree.map(flat, arguments))
        return jax.tree.map(lambda leaf: leaf.reshape(*axes, *leaf.shape[1:]), results)

    results: T = call_host(call, like, (jax.random.key_data(key), given))
    return results


@dataclasses.dataclass(frozen=True)
class Signature:
    """What a user's function takes and gives, as `host_policy` describes it."""

    takes_key: bool
    batched: bool
    scores: bool


class HostPolicy(Hosted):
    function: Callable[..., Any] = struct.field(pytree_node=False)
    signature: Signature = struct.field(pytree_node=False)
    declared: tuple[tuple[str, Any], ...] = struct.field(pytree_node=False)
    blank: Any  # one world's first memory, or a `Partial` that makes it for N agents, or None

    @property
    def observation_options(self) -> dict[str, Any]:
        return dict(self.declared)

    def init(self, key: Array, state: Any, params: Any) -> Any:
        blank = self.blank(len(state.positions)) if callable(self.blank) else self.blank
        return () if blank is None else as_memory(blank)

    def act(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        carry, wishes = self.score(key, carry, state, ts, params)
        if self.signature.scores:
            finite = jnp.nan_to_num(wishes, nan=float(np.finfo(np.float32).min))
            best = jnp.where(ts.action_mask, finite, -jnp.inf).argmax(axis=1).astype(jnp.int32)
            wishes = jnp.where(jnp.isnan(wishes).all(axis=1, where=ts.action_mask), -1, best)
        return carry, wishes

    def score(
        self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        """Scores [N, A] or, if the function gives none, actions [N]. A shield takes either."""
        function, signature, remembers = self.function, self.signature, self.blank is not None
        shape = ts.action_mask.shape if signature.scores else ts.active.shape

        def ask(words: Any, obs: Any, memory: Any) -> tuple[Any, Any]:
            memory = jax.tree.map(_whole, memory, is_leaf=_is_wide)
            answer = function(*[words] * signature.takes_key, obs, *[memory] * remembers)
            if remembers and not (isinstance(answer, tuple) and len(answer) == 2):
                raise ValueError("with a memory, the function must return (actions, memory)")
            wishes, kept = answer if remembers else (answer, memory)
            wanted = (*words.shape[:-1], *shape)
            checked = _as_scores if signature.scores else _as_actions
            return _narrowed(jax.tree.map(_like, memory, kept)), checked(np.asarray(wishes), wanted)

        def ask_all(words: Any, given: Any) -> Any:
            if signature.batched:
                return ask(words, *given)
            worlds = [jax.tree.map(lambda x, i=i: x[i], (words, *given)) for i in range(len(words))]
            return jax.tree.map(lambda *each: np.stack(each), *(ask(*world) for world in worlds))

        like = carry, jax.ShapeDtypeStruct(shape, jnp.float32 if signature.scores else jnp.int32)
        answer: Any = call_for_all_worlds(ask_all, like, key, (ts.obs, carry))
        return answer[0], answer[1]


class _Wide(struct.PyTreeNode):
    """An array of 64 bits, which JAX would cut to 32."""

    words: Any  # uint32 [..., 2]
    dtype: np.dtype[Any] = struct.field(pytree_node=False)


def _is_wide(leaf: Any) -> bool:
    return isinstance(leaf, _Wide)


def _whole(leaf: Any) -> Any:
    return np.ascontiguousarray(leaf.words).view(leaf.dtype)[..., 0] if _is_wide(leaf) else leaf


def _narrowed(memory: Any) -> Any:
    def narrow(array: Any) -> Any:
        if not isinstance(array, np.ndarray) or array.itemsize != 8:
            return array
        return _Wide(np.ascontiguousarray(array[..., None]).view(np.uint32), array.dtype)

    return jax.tree.map(narrow, memory)


def as_memory(blank: Any) -> Any:
    def as_leaf(leaf: Any) -> Any:
        return leaf if isinstance(leaf, Array) and leaf.itemsize < 8 else as_array("memory", leaf)

    return _narrowed(jax.tree.map(as_leaf, blank))


def _like(old: Any, new: Any) -> Any:
    new = np.asarray(new)
    if new.shape != old.shape or not np.can_cast(new.dtype, old.dtype, "same_kind"):
        before, after = (f"{each.dtype}{list(each.shape)}" for each in (old, new))
        raise ValueError(f"the memory must keep its shape and type, but {before} became {after}")
    if old.dtype.kind in "iu" and (new.astype(old.dtype) != new).any():
        raise ValueError(f"the memory is {old.dtype}, which cannot hold {abs(new).max()}")
    return new.astype(old.dtype)


def _as_actions(actions: Any, shape: tuple[int, ...]) -> Any:
    if actions.shape[:-1] == shape and actions.dtype.kind == "f":
        raise ValueError("actions must be integers. If these are scores, give scores=True")
    return as_actions(actions, shape)


def _as_scores(scores: Any, shape: tuple[int, ...]) -> Any:
    if scores.shape != shape:
        raise ValueError(f"scores must have shape {shape}, got {scores.shape}")
    return as_array("scores", scores).astype(np.float32)
