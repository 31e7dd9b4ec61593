"""Generated maps. Each layout takes a seed and a shape, and returns walls as bool [H, W]."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.bits import bitmaps
from jaxsim.bits.random import Stream, below, bits, distinct_ranks, seed_of
from jaxsim.inputs.values import INT32_MAX
from jaxsim.scenarios.regions import Regions, SparseRegion, find_roots, region_for, whole_map
from jaxsim.xla.loops import Pace, settle

Shape = tuple[int, int]
_Map = tuple[Array, Regions | SparseRegion]
_SHELF_LENGTHS, _AISLES = range(4, 11), range(1, 3)
_DENSITY_BITS = 24  # the precision of a float32


def _indices(shape: tuple[int, ...]) -> Array:
    return jnp.arange(shape[0] * shape[1], dtype=jnp.int32).reshape(shape)


def _axes(shape: Shape) -> tuple[Array, Array]:
    return jnp.arange(shape[0], dtype=jnp.int32)[:, None], jnp.arange(shape[1], dtype=jnp.int32)


def _scattered(seed: Array, shape: Shape, density: Array) -> Array:
    # Scaling by a power of two is exact, so every device gets the same threshold.
    threshold: Array = (density * 2**_DENSITY_BITS).astype(jnp.uint32)
    return bits(seed, _indices(shape)) >> (32 - _DENSITY_BITS) < threshold


class _Forest(NamedTuple):
    trees: Array  # int32 [nodes]: the root of each node's tree
    opened: Array  # bool [edges]


def _maze(seed: Array, shape: Shape) -> Array:
    """A random spanning tree over the cells of even row and column, by Boruvka's algorithm."""
    nodes = _indices(((shape[0] + 1) // 2, (shape[1] + 1) // 2))
    cells = _indices(shape)[::2, ::2].ravel()
    tails = jnp.concatenate([nodes[:-1].ravel(), nodes[:, :-1].ravel()])
    heads = jnp.concatenate([nodes[1:].ravel(), nodes[:, 1:].ravel()])
    weights = distinct_ranks(seed, len(tails))

    def join_trees(forest: _Forest) -> tuple[_Forest, Array]:
        trees, opened = forest
        # Each tree chooses the lightest edge that leaves it.
        low = jnp.minimum(trees[tails], trees[heads])
        high = jnp.maximum(trees[tails], trees[heads])
        offers = jnp.where(low != high, weights, INT32_MAX)
        lightest = jnp.full_like(trees, INT32_MAX).at[low].min(offers).at[high].min(offers)
        by_high = (low != high) & (offers == lightest[high])
        by_low = (low != high) & (offers == lightest[low]) & ~by_high
        # It hangs itself under the tree at the other end. If both chose the edge, the higher does.
        child = jnp.where(by_high, high, jnp.where(by_low, low, nodes.size))
        parents = trees.at[child].set(jnp.where(by_high, low, high), mode="drop")
        trees = find_roots(parents)
        return _Forest(trees, opened | by_high | by_low), jnp.any(trees != trees[0])

    start = _Forest(nodes.ravel(), jnp.zeros(len(tails), bool))
    opened = settle(join_trees, start, Pace(ahead=1)).opened
    walls = jnp.ones(shape[0] * shape[1], bool).at[cells].set(False)
    return walls.at[(cells[tails] + cells[heads]) // 2].set(~opened).reshape(shape)


def _loops(seed: Array, shape: Shape) -> Array:
    """A maze that keeps 50 to 90% of the walls between its corridors, and half its lone posts."""
    rows, cols = _axes(shape)
    chance = below(seed + 1, _indices(shape), 100)
    is_post = (rows & cols & 1) == 1
    kept = _maze(seed, shape) & ~is_post & (chance < 50 + below(seed + 2, jnp.int32(0), 41))
    ring = jnp.pad(kept, 1)
    is_joined = ring[:-2, 1:-1] | ring[2:, 1:-1] | ring[1:-1, :-2] | ring[1:-1, 2:]
    return kept | (is_post & (is_joined | (chance < 50)))


def _room_period(shape: Shape) -> int:
    return 8 if min(shape) >= 16 else 4


def _rooms(seed: Array, shape: Shape) -> Array:
    """A lattice of square rooms, with one door at a random place in each shared wall."""
    period = _room_period(shape)
    rows, cols = _axes(shape)
    room = (rows // period * shape[1] + cols // period) * 2

    def partition(across: Array, along: Array, axis: int) -> Array:
        wall = (across % period == period - 1) & (across < shape[axis] - 1)
        length = jnp.minimum(period - 1, shape[1 - axis] - along // period * period)
        return wall & (along % period != below(seed, room + axis, length))

    return partition(rows, cols, 0) | partition(cols, rows, 1)


def _warehouse(seed: Array, shape: Shape) -> Array:
    """Shelves 2 deep and 4 to 10 long, between aisles 1 or 2 wide, with an aisle all around."""
    length = _SHELF_LENGTHS[0] + below(seed, jnp.int32(0), len(_SHELF_LENGTHS))
    aisle = _AISLES[0] + below(seed, jnp.int32(1), len(_AISLES))
    rows, cols = _axes(shape)
    walls: Array = _shelved(rows, 2, aisle, shape[0]) & _shelved(cols, length, aisle, shape[1])
    return walls


def _shelved(index: Any, extent: Any, aisle: Any, side: int) -> Any:
    return (index % (extent + aisle) >= aisle) & (index < side - aisle)


_CONNECTED = {"maze": _maze, "rooms": _rooms, "warehouse": _warehouse, "loops": _loops}
LAYOUTS = ("random", "empty", *_CONNECTED)


def least_room(layout: str, shape: Shape, density: float) -> int:
    """The free cells that every map of `layout` has. For "random", those of the average map."""
    (height, width), cells = shape, math.prod(shape)
    if layout in ("maze", "loops"):
        return 2 * ((height + 1) // 2) * ((width + 1) // 2) - 1
    if layout == "rooms":
        across, down = ((side - 1) // _room_period(shape) for side in shape)
        doors = across * (down + 1) + down * (across + 1)
        return (height - across) * (width - down) + doors
    if layout == "warehouse":
        return cells - max(
            int(_shelved(np.arange(height), 2, aisle, height).sum())
            * int(_shelved(np.arange(width), length, aisle, width).sum())
            for length, aisle in itertools.product(_SHELF_LENGTHS, _AISLES)
        )
    return math.ceil(cells * (1 - density) - 1e-3) if layout == "random" else cells


def draw_map(
    key: Array, layout: str | tuple[str, ...], shape: Shape, density: Array, room: int
) -> _Map:
    """Walls [H, W], and one region of theirs with at least `room` cells."""
    if not isinstance(layout, str):
        return _draw_from_mixture(key, layout, shape, density, room)
    if layout == "empty":  # known to be connected: the flood would be most of a small reset
        region = region_for(room, bitmaps.pack(jnp.ones(shape, bool)), shape[1])
        listed = isinstance(region, Regions)
        return jnp.zeros(shape, bool), whole_map(shape[0] * shape[1]) if listed else region
    seed = seed_of(key, Stream.WALLS)
    if layout in _CONNECTED:
        free = reached = bitmaps.pack(~_CONNECTED[layout](seed, shape))
        pace = Pace(ahead=1)
    else:
        free = bitmaps.pack(~_scattered(seed, shape, density))
        # The region grows from the last free cell up to the centre, or else from the first cell.
        reached = bitmaps.only(bitmaps.last_up_to(free, shape[0] // 2, shape[1] // 2), free.shape)
        free |= reached
        pace = bitmaps.flood_pace(free)
    free, reached = _grow_region(seed_of(key, Stream.MENDING), free, reached, shape, room, pace)
    return ~bitmaps.unpack(free, shape[1]), region_for(room, reached, shape[1])


def _draw_from_mixture(
    key: Array, layouts: tuple[str, ...], shape: Shape, density: Array, room: int
) -> _Map:
    """The map that `key` draws for one of `layouts`, whose entries are equally likely."""
    kinds = list(dict.fromkeys(layouts))  # a repeated entry is compiled once
    entry = below(seed_of(key, Stream.LAYOUT), jnp.int32(0), len(layouts))
    kind = jnp.array([kinds.index(layout) for layout in layouts])[entry]
    draws = [functools.partial(draw_map, key, each, shape, density, room) for each in kinds]
    # An auto-reset on a CPU draws one world at a time, and so pays for just one layout.
    drawn: _Map = lax.switch(kind, draws)
    return drawn


class _Growth(NamedTuple):
    free: Array  # uint32 [W / 32, H]: a bitmap
    reached: Array  # the same
    openings: Array  # uint32 []: how often walls have been opened


def _grow_region(
    seed: Array, free: Array, reached: Array, shape: Shape, room: int, pace: Pace
) -> tuple[Array, Array]:
    """Flood from `reached`. While the region is too small, open a quarter of the walls around it.

    It must also hold a quarter of the free cells, or a few agents could be shut into a pocket.
    """
    wanted = jnp.maximum(bitmaps.count(free) // 4, min(room, shape[0] * shape[1]))
    on_map = bitmaps.pack(jnp.ones(shape, bool))
    words = _indices(free.shape)

    def grow(growth: _Growth) -> tuple[_Growth, Array]:
        reached = bitmaps.advance(growth.reached, growth.free)
        around = bitmaps.spread(reached) & on_map
        flooding = bitmaps.count(around & growth.free & ~reached) > 0
        small = bitmaps.count(reached) < wanted
        opens = small & ~flooding
        salted = seed + growth.openings + 1
        # A bit is set in both of two random words a quarter of the time.
        quarter = bits(salted, 2 * words) & bits(salted, 2 * words + 1)
        free = growth.free | jnp.where(opens, around & quarter, 0)
        return _Growth(free, reached, growth.openings + opens), flooding | small

    grown = settle(grow, _Growth(free, reached, jnp.uint32(0)), pace)
    return grown.free, grown.reached
