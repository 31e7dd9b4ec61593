"""The windows of the layers that lie on the map, as flat channels [N, A].

Cutting a window costs the same whatever a cell holds. So the layers are packed into the bits of one
plane, each agent gets one window of that, and a channel is a shift and a mask.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.bits.bitsets import WORD_BITS, bit_of, word_of
from jaxsim.grid.boards import BLANK, Board, with_board
from jaxsim.grid.cutting import Frame, Readers, cut_on_accelerator, cut_on_cpu
from jaxsim.grid.layers import (
    MOST_BITS,
    Layer,
    Padded,
    Things,
    bits_of,
    in_range,
    size_of,
    word_type,
)
from jaxsim.grid.planes import on_map
from jaxsim.grid.strips import Strips
from jaxsim.grid.window_table import WindowTable
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import bordered, rows_and_cols, runs, scatter

# A CPU clears so many cells of a table in the time that it takes to place one thing in one window.
_CELLS_PER_PAIR = 24
_OCTETS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little")  # each byte as 8 cells


class Field(NamedTuple):
    """A channel, as some of the bits of windows that other channels may share."""

    words: Array  # [N, A]
    width: int | None  # the bits of a word that are in use, or None if it is one plain number
    shift: int = 0
    bits: int | None = None  # by default, all

    @property
    def values(self) -> Array:
        if self.bits in (None, self.width):
            return self.words
        return jnp.asarray(self.words >> self.shift & 2**self.bits - 1, word_type(self.bits))


def on_accelerator(frame: Frame, layers: Sequence[Layer], readers: Readers) -> list[Field]:
    return _packed(frame, layers, readers, cut_on_accelerator)


def on_cpu(frame: Frame, layers: Sequence[Layer], readers: Readers) -> list[Field]:
    """A few things on a large map get no table, and upright squares of bits come from strips."""
    dense = [layer for layer in layers if not _is_sparse(layer, readers)]
    if has_strips(frame, dense, readers):
        fields = [Field(_from_strips(frame, layer, readers), 1) for layer in dense]
    else:
        fields = _packed(frame, dense, readers, cut_on_cpu)
    for index, layer in enumerate(layers):
        if _is_sparse(layer, readers):
            fields.insert(index, Field(_by_pairs(frame, layer, readers), 1))
    return fields


def has_strips(frame: Frame, layers: Sequence[Layer], readers: Readers) -> bool:
    def fits(layer: Layer) -> bool:
        if isinstance(layer.plane, WindowTable):
            return layer.plane._strips.radius == frame.reach
        return isinstance(layer.plane, Things) and bits_of(layer) == 1

    is_square = frame.ahead == frame.behind == frame.sides
    return is_square and readers.headings is None and all(map(fits, layers))


def _from_strips(frame: Frame, layer: Layer, readers: Readers) -> Array:
    if isinstance(layer.plane, WindowTable):
        return layer.plane._from_strips(readers)
    things: Things = layer.plane
    cells, values = _shown(layer)
    marked = values > 0
    if not things.distinct:
        (height, width), count = things.size, len(values)
        flat = cells[0] * width + cells[1]
        shape = {"num_cells": height * width, "num_agents": count}
        marked = with_board(_one_per_cell, "min", flat, marked, **shape)
    return Strips(things.size, frame.reach).of_marks(cells, marked, *readers[:2])


def _one_per_cell(board: Board, cells: Array, marked: Array) -> Array:
    """bool [K]: of the `marked` things on each cell, the one with the lowest index."""
    things = jnp.arange(len(cells), dtype=jnp.int32)
    return board.put(cells, jnp.where(marked, things, BLANK["min"])).at(cells) == things


def _shown(layer: Layer) -> tuple[tuple[Array, Array], Array]:
    """The rows, columns and values [K] of things. Those off the map become a 0 on its corner."""
    things: Things = layer.plane
    rows, cols = rows_and_cols(things.cells)
    inside = on_map(rows, cols, things.size)
    values = in_range(layer, things.values) * inside
    return (jnp.where(inside, rows, 0), jnp.where(inside, cols, 0)), values


def _is_sparse(layer: Layer, readers: Readers) -> bool:
    if not isinstance(things := layer.plane, Things) or bits_of(layer) != 1:
        return False
    pairs = len(things.values) * len(readers.present)
    return _CELLS_PER_PAIR * pairs < things.size[0] * things.size[1]


def _by_pairs(frame: Frame, layer: Layer, readers: Readers) -> Array:
    """Each window is first a set of places, to which every thing adds its own."""
    (rows, cols), values = _shown(layer)
    own_rows, own_cols = readers.rows_and_cols()
    down, right = readers.as_seen(
        stored(rows)[:, None] - own_rows, stored(cols)[:, None] - own_cols
    )
    is_seen = frame.holds(down, right) & stored(values > 0)[:, None] & readers.present
    places = stored(jnp.where(is_seen, frame.place_of(down, right), -1))  # [K, N]
    bits = jnp.uint32(1) << bit_of(places).astype(jnp.uint32)
    numbers = jnp.arange(-(-frame.area // WORD_BITS), dtype=jnp.int32)[:, None, None]
    words = jnp.bitwise_or.reduce(jnp.where(word_of(places) == numbers, bits, 0), axis=1)
    octets = stored(lax.bitcast_convert_type(stored(stored(words).T), jnp.uint8).ravel())
    cells = runs(_OCTETS, 8 * octets.astype(jnp.int32), 8)
    return stored(cells).reshape(len(own_rows), -1)[:, : frame.area]


def _packed(
    frame: Frame,
    layers: Sequence[Layer],
    readers: Readers,
    cut: Callable[[Frame, Array, Readers], Array],
) -> list[Field]:
    fields = {}
    for shifts, width in _words(layers):
        members = {shift: layers[index] for index, shift in shifts.items()}
        plane = _plane_of(members, width, frame.reach) if width else padded(members[0], frame.reach)
        words = jnp.where(stored(readers.present)[:, None], cut(frame, plane, readers), 0)
        for index, shift in shifts.items():
            fields[index] = Field(words, width, shift, bits_of(layers[index]))
    return [fields[index] for index in range(len(layers))]


def _words(layers: Sequence[Layer]) -> Iterator[tuple[dict[int, int], int | None]]:
    """For each plane that is cut, its layers' shifts by their indices, and the bits in use."""
    shifts: dict[int, int] = {}
    taken = 0
    for index, layer in enumerate(layers):
        if (bits := bits_of(layer)) is None:
            yield {index: 0}, None
            continue
        if taken + bits > MOST_BITS:
            yield shifts, taken
            shifts, taken = {}, 0
        shifts[index], taken = taken, taken + bits
    if shifts:
        yield shifts, taken


def _plane_of(layers: dict[int, Layer], width: int, reach: int) -> Array:
    """The `layers` by their shifts, in one padded plane. Bare planes are packed, then padded."""
    dtype, bare, outside, planes, scattered = word_type(width), [], 0, [], {}
    for shift, layer in layers.items():
        if isinstance(layer.plane, Things) and layer.plane.distinct:
            scattered[shift] = layer
        elif isinstance(layer.plane, Things | WindowTable | Padded):
            planes.append(stored(padded(layer, reach)).ravel().astype(dtype) << shift)
        else:
            bare.append(in_range(layer, stored(layer.plane).ravel()).astype(dtype) << shift)
            outside |= int(layer.outside or 0) << shift
    height, length = size_of(layers[0])
    if bare:
        packed = stored(functools.reduce(jnp.bitwise_or, bare)).reshape(height, length)
        planes.append(bordered(packed, reach, dtype.type(outside)).ravel())
    blank = jnp.zeros((height + 2 * reach) * (length + 2 * reach), dtype)
    plane = functools.reduce(jnp.bitwise_or, planes, blank).reshape(height + 2 * reach, -1)
    for shift, layer in scattered.items():  # their bits are still clear, so a sum is a union
        plane = _with_things(plane, "add", layer, reach, shift)
    return plane


def padded(layer: Layer, reach: int) -> Array:
    """[H + 2 reach, W + 2 reach]: the values of a leaf."""
    match layer.plane:
        case WindowTable(_padded=plane, _strips=Strips(radius=radius)) | Padded(plane, radius):
            spare = radius - reach
            plane = plane[spare : len(plane) - spare, spare : plane.shape[1] - spare]
            return plane if isinstance(layer.plane, WindowTable) else in_range(layer, plane)
        case Things(values=values, size=size):
            shape = tuple(side + 2 * reach for side in size)
            return _with_things(
                jnp.zeros(shape, in_range(layer, values).dtype), "max", layer, reach
            )
    values = in_range(layer, layer.plane)
    return bordered(values, reach, values.dtype.type(layer.outside or 0))


def _with_things(plane: Array, how: str, layer: Layer, reach: int, shift: int = 0) -> Array:
    (rows, cols), values = _shown(layer)
    cells = (rows + reach) * plane.shape[1] + cols + reach
    values = values.astype(plane.dtype) << shift if shift else values
    return scatter(plane.ravel(), how, cells, values).reshape(plane.shape)
