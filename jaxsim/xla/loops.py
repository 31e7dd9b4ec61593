"""Loops that run until nothing changes, at a pace that suits the platform.

On a GPU the host waits for the device at each test of a `while`, which takes as long as several
kernels. So there some rounds run before the first test, and several between two tests.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.xla.platforms import by_platform

T = TypeVar("T")
# From a state to the next, and to whether another round is needed: bool [].
Round = Callable[[T], tuple[T, Array]]


class Pace(NamedTuple):
    ahead: int = 0  # rounds before the first test
    per_test: int = 1


def settle(one_round: Round[T], state: T, accelerator: Pace) -> T:
    """The state after the last round that is needed. Further rounds must leave it as it is."""
    # What `one_round` closes over becomes an argument, as `by_platform` requires.
    program, results = jax.make_jaxpr(one_round, return_shape=True)(state)
    equations, structure = program.jaxpr, jax.tree.structure(results)

    def run(pace: Pace, constants: list[Any], state: T) -> T:
        def traced_round(state: T) -> Any:
            leaves = jax.core.eval_jaxpr(equations, constants, *jax.tree.leaves(state))
            return jax.tree.unflatten(structure, leaves)

        return repeat(traced_round, state, pace)

    forms = {"cpu": Pace(), "accelerator": accelerator}
    paced = {name: functools.partial(run, pace) for name, pace in forms.items()}
    return by_platform(list(program.consts), state, **paced)


class _Loop(NamedTuple):
    state: Any
    going: Array  # bool []


def repeat(one_round: Round[T], state: T, pace: Pace, going: Array | bool = True) -> T:
    """`settle` at a given pace. With `going` false, no round is needed."""

    def next_round(_: Any, loop: _Loop) -> _Loop:
        return _Loop(*one_round(loop.state))

    def some_rounds(loop: _Loop) -> _Loop:
        # A loop of a known length makes nobody wait, and its body is compiled once.
        several = pace.per_test > 1
        return lax.fori_loop(0, pace.per_test, next_round, loop) if several else next_round(0, loop)

    first = _Loop(state, jnp.asarray(going))
    for _ in range(pace.ahead):
        first = next_round(0, first)
    last = lax.while_loop(lambda loop: loop.going, some_rounds, first)
    settled: T = last.state
    return settled


def lane_by_lane(function: Callable[..., T]) -> Callable[..., T]:
    """Under `vmap`, the lanes take turns, so that each one's loop ends when its own work does."""
    in_turn: Callable[..., T] = jax.custom_batching.sequential_vmap(function)
    return in_turn
