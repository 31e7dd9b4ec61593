"""The search. Wave t holds every cell that the agent can be on at time t, so it needs no heap.

On a large map, a wave covers only a window that moves along a guiding path. A step then takes the
same time on any map, and the path that is found is the quickest of those within the windows.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import WORD_BITS, bit_of, has_bit, word_of
from jaxsim.bits.random import mix
from jaxsim.grid.actions import DOWN, LEFT, NUM_ACTIONS, RIGHT, UP
from jaxsim.search.solver.spacetime import reservations
from jaxsim.search.solver.spacetime.cells import STEP_OF, cell_col, cell_row
from jaxsim.search.solver.spacetime.reservations import HELD, NUM_PLANES
from jaxsim.xla.fences import stored
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.scalars import block, entry, put

# Blank words around a stored wave: one for a cell's neighbours, and one for the window's own move.
_MARGIN = 2
_CHANCE_BITS = 6  # for each action, from one random word
_MOST_WORDS_WHOLE = 192
_WINDOW = 2, 32  # words and rows


class Query(NamedTuple):
    guide: Array  # int32 [T + 1]: a path that ends on the goal
    start: Array  # int32 []: the time at which the new path leaves the guide
    deadline: Array  # int32 []: the latest arrival that is wanted
    held_until: Array  # int32 []: the goal must be free from the arrival until then, at most T
    seed: Array  # int32 [], which breaks ties


class Found(NamedTuple):
    found: Array  # bool []
    arrival: Array  # int32 []: from then on the path stays on the goal
    path: Array  # int32 [T + 1], if found
    waves: Array  # to use again


def blank_waves(free: Array, length: int) -> Array:
    """Room for the waves of paths of `length` cells, on the bitmap `free`."""
    window = free.shape if free.size <= _MOST_WORDS_WHOLE else map(min, free.shape, _WINDOW)
    # Under `vmap`, a search that has ended goes on writing the wave after its last.
    return jnp.zeros((length + 1, *(side + 2 * _MARGIN for side in window)), jnp.uint32)


def quickest_path(free: Array, planes: Array | None, waves: Array, query: Query) -> Found:
    """A path over the bitmap `free` that meets none of the reservations in `planes`, if given."""
    windows = _Windows(
        free.shape, (waves.shape[1] - 2 * _MARGIN, waves.shape[2] - 2 * _MARGIN), query.guide
    )
    goal = query.guide[-1]
    earliest = query.start if planes is None else _free_from(planes, goal, query)

    def has_arrived(time: Array, waves: Array) -> Array:
        return (time >= earliest) & windows.holds(waves, time, goal)

    def spread(front: _Front) -> tuple[_Front, Array]:
        wave = stored(_next_wave(free, planes, windows, front.time, front.waves))
        waves = put(front.waves, (front.time + 1, _MARGIN, _MARGIN), wave)
        time = front.time + front.going
        going = front.going & (time < query.deadline) & ~has_arrived(time, waves)
        return _Front(time, waves, going), going

    waves = put(waves, (query.start, _MARGIN, _MARGIN), windows.only_guide(query.start))
    is_in_time = earliest <= query.deadline
    going = is_in_time & (query.start < query.deadline) & ~has_arrived(query.start, waves)
    arrival, waves, _ = settle(spread, _Front(query.start, waves, going), Pace(per_test=8))
    found = is_in_time & has_arrived(arrival, waves)
    path = _walk_back(planes, windows, waves, query, jnp.where(found, arrival, query.start))
    return Found(found, arrival, path, waves)


class _Front(NamedTuple):
    time: Array
    waves: Array
    going: Array


class _Windows(NamedTuple):
    """The part of the map that each wave covers. All sizes and corners are in words and rows."""

    map_shape: tuple[int, ...]
    shape: tuple[int, int]
    guide: Array

    def corner(self, time: Array) -> tuple[Any, Any]:
        cell, (words, rows) = entry(self.guide, time), self.shape
        centred = word_of(cell_col(cell) - WORD_BITS // 2 * (words - 1)), cell_row(cell) - rows // 2
        word, row = (
            jnp.clip(first, 0, whole - side) if side < whole else 0
            for first, side, whole in zip(centred, self.shape, self.map_shape, strict=True)
        )
        return word, row

    def holds(self, waves: Array, time: Array, cell: Array) -> Array:
        word, row = self.corner(time)
        within = word_of(cell_col(cell)) - word + _MARGIN, cell_row(cell) - row + _MARGIN
        return has_bit(entry(waves, time, *within), bit_of(cell).astype(jnp.uint32))

    def only_guide(self, time: Array) -> Array:
        cell, (word, row) = entry(self.guide, time), self.corner(time)
        words, rows = jnp.indices(self.shape, jnp.int32)
        here = (words + word == word_of(cell_col(cell))) & (rows + row == cell_row(cell))
        return reservations.as_bit(here, cell)


def _free_from(planes: Array, goal: Array, query: Query) -> Array:
    """The first time from which nobody holds `goal` for as long as the query needs it."""

    def is_free(time: Array) -> Array:
        return (time >= query.start) & ~reservations.is_held(planes, time, goal)

    last_held: Array = lax.while_loop(is_free, lambda time: time - 1, query.held_until)
    return last_held + 1


def _next_wave(
    free: Array, planes: Array | None, windows: _Windows, time: Array, waves: Array
) -> Array:
    old, new = windows.corner(time), windows.corner(time + 1)

    def last_wave(words: int, rows: int) -> Array:
        corner = new[0] - old[0] + _MARGIN + words, new[1] - old[1] + _MARGIN + rows
        return block(waves, (time, *corner), (1, *windows.shape))[0]

    def reserved(time: Array, plane: int) -> Array:
        assert planes is not None
        return block(planes, (time, plane, *new), (1, 1, *windows.shape))[0, 0]

    wave, last_bit = last_wave(0, 0), WORD_BITS - 1
    left, right, above, below = wave >> 1, wave << 1, last_wave(0, 1), last_wave(0, -1)
    if windows.map_shape[0] > 1:
        left, right = left | last_wave(1, 0) << last_bit, right | last_wave(-1, 0) >> last_bit
    entered, allowed = (
        {UP: above, DOWN: below, LEFT: left, RIGHT: right},
        block(free, new, windows.shape),
    )
    if planes is not None:
        swaps = reservations.swaps(*(reserved(time, plane) for plane in range(NUM_PLANES)))
        entered = {action: cells & ~swaps[action] for action, cells in entered.items()}
        allowed &= ~reserved(time + 1, HELD)
    for cells in entered.values():
        wave |= cells
    return wave & allowed


class _Walk(NamedTuple):
    time: Array
    cell: Array
    path: Array


def _walk_back(
    planes: Array | None, windows: _Windows, waves: Array, query: Query, arrival: Array
) -> Array:
    """From the goal at `arrival` to the start, by random steps within the waves."""

    def step_back(walk: _Walk) -> _Walk:
        time, cell = walk.time - 1, walk.cell
        swaps = {}
        if planes is not None:
            words = (reservations.word_at(planes, time, plane, cell) for plane in range(NUM_PLANES))
            swaps = reservations.swaps(*words)
        chance = mix((query.seed + time).astype(jnp.uint32))
        best, before = jnp.uint32(0), cell
        for action in range(NUM_ACTIONS):
            source = cell - STEP_OF[action]
            possible = windows.holds(waves, time, source)
            if action in swaps:
                possible &= ~has_bit(swaps[action], bit_of(cell).astype(jnp.uint32))
            score = jnp.where(
                possible, ((chance >> _CHANCE_BITS * action) % 2**_CHANCE_BITS) + 1, 0
            )
            best, before = jnp.maximum(best, score), jnp.where(score > best, source, before)
        before = stored(before)
        return _Walk(time, before, put(walk.path, (time,), before))

    goal, times = query.guide[-1], jnp.arange(len(query.guide))
    start = _Walk(arrival, goal, jnp.where(times < query.start, query.guide, goal))
    return lax.while_loop(lambda walk: walk.time > query.start, step_back, start).path
