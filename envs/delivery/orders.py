"""Where orders come from, and the pool in which they wait."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array, lax

from jaxsim import grid

from .timetable import Timetable

NOBODY = NO_ORDER = -1

_PRECISION = 30  # bits
_LEAST_CUSTOMERS = 256


class Orders(struct.PyTreeNode):
    """The pool of Delivery-v0: P places, each of which is empty or holds an open order.

    Attributes:
        cells: Each order's stops in turn, int32 [P, E, 2]. A shorter order repeats its last.
        lengths: int32 [P]: the number of stops, or 0 for an empty place.
        visited: int32 [P]: how many of them its robot has reached.
        numbers: int32 [P]: the orders that entered the pool before this one.
        times: int32 [P]: the time at which it arrived, which may be before it entered.
    """

    cells: Array
    lengths: Array
    visited: Array
    numbers: Array
    times: Array

    @property
    def waiting(self) -> Array:
        """bool [P]: the orders whose first stop has not been reached, which may change robots."""
        return (self.lengths > 0) & (self.visited == 0)


class Source(NamedTuple):
    """Orders are `listed` or, if that is None, drawn."""

    listed: Array | None  # int32 [M, E, 2], padded with -1
    tallies: Array | None  # int32 [2, H * W]: the pick-up and drop-off cells up to each cell
    timetable: Timetable | None = None  # if the listed orders have times


def empty_pool(size: int, source: Source) -> Orders:
    stops = 2 if source.listed is None else source.listed.shape[1]
    zeros = jnp.zeros(size, jnp.int32)
    return Orders(jnp.zeros((size, stops, 2), jnp.int32), zeros, zeros, zeros, zeros)


def floor_among(walls: Array, positions: Array, present: Array, stations: Array) -> Array:
    """bool [H, W]: robot 0's region, unless the first robot outside it has a better one.

    One with `stations` [H, W] is better than one without, and otherwise the larger one is.
    """
    size = walls.shape[0], walls.shape[1]

    def region_of(robot: Array, walls: Array, positions: Array) -> Array:
        seed = grid.occupancy(positions[robot][None], jnp.ones(1, bool), size)
        return grid.reachable(walls, seed)

    def better(floor: Array, stations: Array, *other: Array) -> Array:
        pair = jnp.stack([floor, region_of(*other)])
        return pair[(pair.sum((1, 2)) + floor.size * (pair & stations).any((1, 2))).argmax()]

    floor = region_of(jnp.int32(0), walls, positions)
    outside = present & ~grid.lookup(floor, positions)
    return grid.only_if(outside.any(), better, floor, stations, outside.argmax(), walls, positions)


def tallies_of(floor: Array, pickups: Array | None, dropoffs: Array | None) -> Array:
    """For a `Source`, from planes [H, W]. A kind of cell that `floor` lacks may lie anywhere."""
    kinds = (floor if cells is None else floor & cells for cells in (pickups, dropoffs))
    planes = jnp.stack([jnp.where(cells.any(), cells, floor).ravel() for cells in kinds])
    return jnp.cumsum(planes, axis=1, dtype=jnp.int32)


def key_of(seed: Array, time: Array | int) -> Array:
    """Time 0 serves the orders' cells, and time t + 1 the arrivals of step t."""
    key: Array = jax.random.wrap_key_data(seed + jnp.uint32(time), impl="threefry2x32")
    return key


def count_arrivals(key: Array, rate: Array, pool: int) -> Array:
    """int32 []: nearly a Poisson draw, in integers. Many customers each order with one chance.

    Their number follows the rate and not the `pool`, so that fleets of any size meet one demand.
    """
    most = max(1 << (4 * pool - 1).bit_length(), _LEAST_CUSTOMERS)
    wanted = jnp.clip(4 * jnp.ceil(rate).astype(jnp.int32), _LEAST_CUSTOMERS, most)
    bits = 32 - lax.clz(wanted - 1)
    # Scaling by a power of two is exact, so every device gets the same threshold.
    threshold = jnp.ceil(rate * (1 << _PRECISION - bits).astype(jnp.float32)).astype(jnp.int32)
    draws = grid.random_integers(key, customers := jnp.arange(most), 2**_PRECISION)
    return jnp.sum((draws < threshold) & (customers < 1 << bits), dtype=jnp.int32)


def refilled(
    width: int, orders: Orders, seed: Array, source: Source, first: Array, count: Array, time: Array
) -> Orders:
    """With the `count` orders from number `first` on, in the first empty places."""
    ranks = jnp.cumsum(orders.lengths == 0, dtype=jnp.int32) - 1
    is_new, numbers = (orders.lengths == 0) & (ranks < count), first + ranks
    if source.listed is not None:
        indices = numbers % len(source.listed)
        if source.timetable is not None:
            indices, time = source.timetable.indices[indices], source.timetable.times[indices]
        cells = source.listed[indices]
        lengths = (cells[..., 0] >= 0).sum(axis=1, dtype=jnp.int32)
        stops = jnp.minimum(jnp.arange(cells.shape[1]), lengths[:, None] - 1)
        cells = jnp.take_along_axis(cells, stops[..., None], axis=1)
    else:
        assert source.tallies is not None
        counters = jnp.stack([2 * numbers, 2 * numbers + 1])  # an order follows from its number
        drawn = grid.random_integers(
            key_of(seed, 0), counters, jnp.maximum(source.tallies[:, -1:], 1)
        )
        flat = [jnp.searchsorted(source.tallies[kind], drawn[kind] + 1) for kind in range(2)]
        cells = jnp.stack(jnp.divmod(jnp.stack(flat, axis=1), width), axis=-1).astype(jnp.int32)
        lengths = jnp.full_like(ranks, 2)
    return Orders(
        cells=jnp.where(is_new[:, None, None], cells, orders.cells),
        lengths=jnp.where(is_new, lengths, orders.lengths),
        visited=jnp.where(is_new, 0, orders.visited),
        numbers=jnp.where(is_new, numbers, orders.numbers),
        times=jnp.where(is_new, time, orders.times),
    )
