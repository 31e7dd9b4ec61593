"""A breadth-first wavefront over a bitmap, which keeps bit 1 of each cell's distance.

A wave that passes over the whole map costs little on a small map, or on an accelerator. On a large
map a CPU spends its time where nothing happens, so there it visits only the tiles near the front.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits import bitmaps, tiles
from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.fences import stage, stored
from jaxsim.xla.indexing import scatter, take
from jaxsim.xla.loops import Pace, lane_by_lane, repeat, settle
from jaxsim.xla.platforms import by_platform

MOST_WORDS_UNTILED = 2048  # a CPU passes over all of a map up to this size
_TILES_AT_ONCE = 32


class Flooded(NamedTuple):
    reached: Array  # a bitmap
    second_bit: Array  # the cells whose distance is 2 or 3, modulo 4


def flood_from(origin: Array, free: Array) -> Flooded:
    """Search the bitmap `free` from the one cell `origin` [2]. From a wall, nothing is reached."""
    cpu = _in_a_line if free.size <= MOST_WORDS_UNTILED else lane_by_lane(_near_the_front)
    return by_platform(origin, free, cpu=cpu, accelerator=_everywhere)


def _four_waves(step: Callable[[Array], Array], before: Flooded) -> tuple[Flooded, Array]:
    """The flood four waves later, and the cells that the last wave reached."""
    waves = [before.reached]
    for _ in range(4):
        waves.append(step(waves[-1]))
    # Waves 2 and 3 of each four reach the cells whose distance has bit 1 set.
    return Flooded(waves[4], before.second_bit | (waves[3] ^ waves[1])), waves[4] ^ waves[3]


def _everywhere(origin: Array, free: Array) -> Flooded:
    def one_round(flooded: Flooded) -> tuple[Flooded, Array]:
        flooded, front = _four_waves(lambda wave: stage(bitmaps.spread(wave) & free), flooded)
        return flooded, front.max() > 0

    start = Flooded(bitmaps.only(origin, free.shape) & free, jnp.zeros_like(free))
    return settle(one_round, start, Pace(per_test=8))


def _in_a_line(origin: Array, free: Array) -> Flooded:
    """The same for a CPU. On an accelerator, writing the line's margins would double the time."""
    line = bitmaps.Line(free.shape)
    ways = line.of(free)

    def one_round(flooded: Flooded) -> tuple[Flooded, Array]:
        flooded, front = _four_waves(lambda wave: line.wave(wave, ways), flooded)
        return flooded, line.holds_any(front)

    start = Flooded(line.of(bitmaps.only(origin, free.shape) & free), jnp.zeros_like(ways))
    return Flooded(*map(line.bitmap, repeat(one_round, start, Pace())))


class _Queue(NamedTuple):
    members: Array  # int32 [tiles + spare]
    length: Array  # int32 []
    tickets: Array  # int32 [tiles]: the first request for each tile, so that none joins twice

    @classmethod
    def empty(cls, tiling: tiles.Tiling) -> "_Queue":
        room = jnp.zeros(tiling.num_tiles + _TILES_AT_ONCE, jnp.int32)
        return cls(room, jnp.int32(0), jnp.full(tiling.num_tiles, INT32_MAX, jnp.int32))

    def join(self, asked: Array, wanted: Array, first_ticket: Array | int) -> "_Queue":
        """With the tiles `asked` [M] where `wanted` [M]. Tickets must rise from call to call."""
        own = first_ticket + jnp.arange(len(asked), dtype=jnp.int32)
        tickets = scatter(self.tickets, "min", asked, jnp.where(wanted, own, INT32_MAX))
        joining = take(tickets, asked) == own
        ends = self.length + jnp.cumsum(joining, dtype=jnp.int32)
        added = scatter(self.members, "add", ends - joining, jnp.where(joining, asked, 0))
        return _Queue(added, ends[-1], tickets)


class _Pass(NamedTuple):
    """A pass takes the tiles near the front `HALO` waves further.

    It must not see what it has reached itself. So passes take turns: each reads one half of the
    words of `reached` and writes the other. That half will do, as it holds the whole front.
    """

    reached: Array  # a tiled plane in each half of the words
    second_bit: Array  # a tiled plane
    reading: Array  # uint32 []: the lowest bit of the half that is read
    queue: _Queue  # the tiles of the next pass


def _near_the_front(origin: Array, free: Array) -> Flooded:
    tiling, lanes = tiles.Tiling(free.shape), jnp.arange(_TILES_AT_ONCE, dtype=jnp.int32)
    ways, first_tile = stored(tiling.tiled(free)), tiling.tile_at(origin)
    has_room = ways.reshape(-1, tiles.SIDE).max(axis=1) > 0

    def some_tiles(waiting: _Queue, number: Array, now: _Pass) -> _Pass:
        first = number * len(lanes)
        live = first + lanes < waiting.length
        chosen = jnp.where(
            live, lax.dynamic_slice(waiting.members, [first], lanes.shape), first_tile
        )
        now, front = _visit(tiling, ways, stored(chosen), live, now)
        asked = (chosen[:, None] + tiling.around).ravel()
        wanted = tiles.near(front).ravel() & take(has_room, asked)
        return now._replace(queue=now.queue.join(asked, wanted, len(tiling.around) * first))

    def one_pass(last: _Pass) -> _Pass:
        start = last._replace(reading=tiles.HALF_BITS - last.reading, queue=_Queue.empty(tiling))
        count = -(-last.queue.length // len(lanes))
        visit = functools.partial(some_tiles, last.queue)
        done: _Pass = lax.fori_loop(0, count, visit, start)
        return done

    around = first_tile + tiling.around
    queue = _Queue.empty(tiling).join(around, has_room[around], 0)
    reached = tiling.tiled(bitmaps.only(origin, free.shape) & free)
    start = _Pass(reached, jnp.zeros_like(ways), jnp.uint32(tiles.HALF_BITS), queue)
    end = lax.while_loop(lambda last: last.queue.length > 0, one_pass, start)
    return Flooded(tiling.bitmap(_both_halves(end.reached)), tiling.bitmap(end.second_bit))


def _visit(
    tiling: tiles.Tiling, ways: Array, chosen: Array, live: Array, now: _Pass
) -> tuple[_Pass, Array]:
    """A pass of the tiles `chosen` [K], where `live` [K], and their new front [K, 16]."""
    seen = tiling.surroundings(now.reached, chosen)
    free = tiles.windows(tiling.surroundings(ways, chosen))
    flooded = Flooded(tiles.windows(seen >> now.reading & tiles.LOW_HALF), jnp.zeros_like(free))
    for _ in range(tiles.HALO // 4):
        flooded, front = _four_waves(lambda wave: stage(tiles.spread(wave) & free), flooded)
    new = jnp.where(live[:, None], ~_both_halves(seen[1, :, tiles.HALO : -tiles.HALO]), 0)
    reached, second_bit, front = (tiles.centres(plane) & new for plane in (*flooded, front))
    after = now._replace(
        reached=tiles.add(now.reached, chosen, reached << (tiles.HALF_BITS - now.reading)),
        second_bit=tiles.add(now.second_bit, chosen, second_bit),
    )
    return after, stored(front)


def _both_halves(words: Array) -> Array:
    return (words | words >> tiles.HALF_BITS) & tiles.LOW_HALF
