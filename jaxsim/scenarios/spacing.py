"""Random cells that keep their distance."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.random import Stream, distinct_ranks, seed_of
from jaxsim.inputs.values import INT32_MAX
from jaxsim.scenarios.placement import as_positions
from jaxsim.xla.loops import Pace, settle

_NEVER = INT32_MAX
_REACH = 2  # a cell that is taken rules out all within this many steps


class _Turns(NamedTuple):
    """int32 [cells] each: a cell's place in the random order, or `_NEVER`."""

    waiting: Array  # of the cells that are still undecided
    taken: Array


def spaced_cells(key: Array, allowed: Array, count: int) -> tuple[Array, Array]:
    """Draw cells that share no neighbour.

    The result is that of visiting the cells in a random order, and taking each one that is at least
    three steps from those taken before.

    Args:
        key: A JAX random key.
        allowed: bool [H, W], the cells to choose from.
        count: How many to draw.

    Returns:
        The cells, int32 [count, 2], and bool [count] for those that were found.
    """
    # Flat and with a gap between rows, the plane's shifts are slices that vectorize.
    width = allowed.shape[1] + _REACH
    allowed = jnp.pad(allowed, ((0, 0), (0, _REACH))).ravel()
    span = range(-_REACH, _REACH + 1)
    shifts = [(_REACH + r) * width + c for r in span for c in span if abs(r) + abs(c) <= _REACH]

    def first_near(turns: Array) -> Array:
        padded = jnp.pad(turns, _REACH * width, constant_values=_NEVER)
        return functools.reduce(jnp.minimum, [padded[at : at + len(turns)] for at in shifts])

    # A round takes, all at once, each cell whose turn comes before that of every waiting cell near
    # it, so the number of rounds is logarithmic in the map's size.
    def take_some(turns: _Turns) -> tuple[_Turns, Array]:
        waiting, taken = turns
        taken = jnp.where(waiting == first_near(waiting), jnp.minimum(waiting, taken), taken)
        waiting = jnp.where(first_near(taken) == _NEVER, waiting, _NEVER)
        next_turn = waiting.min()
        going = (next_turn < _NEVER) & ((taken < next_turn).sum() < count)
        return _Turns(jnp.where(going, waiting, _NEVER), taken), going

    turns = jnp.where(allowed, distinct_ranks(seed_of(key, Stream.SPACING), len(allowed)), _NEVER)
    taken = settle(take_some, _Turns(turns, jnp.full_like(turns, _NEVER)), Pace(ahead=3)).taken
    # On a CPU, `top_k` sorts the whole plane unless it is given floats.
    _, cells = lax.top_k(jnp.where(taken < _NEVER, -taken.astype(jnp.float32), -jnp.inf), count)
    found = taken[cells] < _NEVER
    return as_positions(jnp.where(found, cells, 0), width), found
