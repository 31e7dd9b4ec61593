"""From layers to the channels of all agents' windows, and from those to one array."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.bits.bitsets import has_bit
from jaxsim.grid.actions import NUM_DIRECTIONS, STEPS, UP, direction_of
from jaxsim.grid.cutting import Frame, Readers
from jaxsim.grid.layers import (
    MOST_BITS,
    Beside,
    Flags,
    Goals,
    Layer,
    Teams,
    bits_of,
    in_range,
    is_shared,
    leaves,
    word_type,
)
from jaxsim.grid.packing import Field
from jaxsim.grid.sight import unhidden, within_ellipse
from jaxsim.grid.turning import relative_moves
from jaxsim.xla.fences import stage, stored
from jaxsim.xla.indexing import rows_and_cols, runs
from jaxsim.xla.platforms import by_platform

# Gives the windows of the layers that lie on the map.
ReadShared = Callable[[Frame, Sequence[Layer], Readers], list[Field]]


def channels_of(
    frame: Frame, is_round: bool, layers: Sequence[Layer], readers: Readers, read: ReadShared
) -> list[Field]:
    shared = [leaf for layer in layers for leaf in leaves(layer) if is_shared(leaf)]
    fields = iter(_visible(frame, is_round, shared, read(frame, shared, readers)))

    def field(leaf: Layer) -> Field:
        return next(fields) if is_shared(leaf) else Field(_own(frame, leaf, readers), bits_of(leaf))

    return [each for layer in layers for each in _split(layer, list(map(field, leaves(layer))))]


def _visible(
    frame: Frame, is_round: bool, layers: Sequence[Layer], fields: list[Field]
) -> list[Field]:
    masks: list[Any] = [within_ellipse(frame)] if is_round else []
    opaque = [each.values != 0 for layer, each in zip(layers, fields, strict=True) if layer.opaque]
    if opaque and frame.reach > 1:
        masks.append(unhidden(frame, functools.reduce(jnp.logical_or, opaque)))
    if not masks:
        return fields
    mask = functools.reduce(jnp.logical_and, masks)
    words, numbers = _distinct(fields)
    masked = [jnp.where(mask, each.words, 0) for each in words]
    return [each._replace(words=masked[n]) for each, n in zip(fields, numbers, strict=True)]


def _distinct(fields: Sequence[Field]) -> tuple[list[Field], list[int]]:
    """The first of each run of fields that share their words, and each field's run."""
    firsts: list[Field] = []
    numbers = []
    for field in fields:
        firsts += [] if firsts and firsts[-1].words is field.words else [field]
        numbers.append(len(firsts) - 1)
    return firsts, numbers


def _split(layer: Layer, parts: list[Field]) -> list[Field]:
    """The channels of a layer, from those of its leaves."""
    match layer.plane:
        case Flags(places=places):
            return [parts[0]._replace(shift=parts[0].shift + place, bits=1) for place in places]
        case Teams(teams=teams):
            sizes = [part.bits or part.width for part in parts]
            bits = None if None in sizes else max(filter(None, sizes))
            each = [(stored(teams == n)[:, None], part.values) for n, part in enumerate(parts)]
            own = (jnp.where(is_own, values, 0) for is_own, values in each)
            others = (
                jnp.where(is_own, _least(values) if len(each) > 1 else 0, values)
                for is_own, values in each
            )
            merged = functools.reduce(jnp.add, own), functools.reduce(jnp.maximum, others)
            return [Field(values, bits) for values in merged]
    return parts


def _least(values: Array) -> Any:
    limits = jnp.finfo if jnp.issubdtype(values.dtype, jnp.floating) else np.iinfo
    return values.dtype.type(limits(values.dtype).min)


def _own(frame: Frame, layer: Layer, readers: Readers) -> Array:
    match layer.plane:
        case Goals(cells=goals, shown=shown):
            down, right = readers.as_seen(*rows_and_cols(goals - readers.positions))
            down, right = (
                down.clip(-frame.ahead, frame.behind),
                right.clip(-frame.sides, frame.sides),
            )
            places = jnp.where(shown & readers.present, frame.place_of(down, right), frame.area)
            forms = {"cpu": _copy_one_hot, "accelerator": _compare_one_hot}
            return by_platform(
                places, **{p: functools.partial(f, frame.area) for p, f in forms.items()}
            )
        case Beside(marks=marks):
            marks = jnp.where(readers.present, _marks_as_seen(marks, readers.headings), 0)
            is_step = (np.stack(frame.steps(), axis=1)[:, None] == STEPS).all(axis=2)
            cells = (is_step << np.arange(NUM_DIRECTIONS)).sum(axis=1).astype(np.uint8)
            return jnp.minimum(stored(marks.astype(jnp.uint8))[:, None] & cells, 1)
    values = in_range(layer, layer.plane.values).reshape(len(readers.present), -1)
    values = stored(jnp.where(readers.present[:, None], values, 0))
    return jnp.broadcast_to(values, (len(values), frame.area))


def _copy_one_hot(area: int, places: Array) -> Array:
    """uint8 [N, area], with a 1 at each of `places` [N]. Each is a run of one line with one 1."""
    return runs((np.arange(2 * area) == area).astype(np.uint8), area - places, area)


def _compare_one_hot(area: int, places: Array) -> Array:
    small = np.min_scalar_type(area)
    return (places.astype(small)[:, None] == np.arange(area, dtype=small)).astype(jnp.uint8)


def _marks_as_seen(marks: Array, headings: Array | None) -> Array:
    if headings is None:
        return marks
    each = (
        has_bit(marks, direction_of(relative_moves(headings, UP + way))) << way
        for way in range(NUM_DIRECTIONS)
    )
    return functools.reduce(jnp.bitwise_or, each)


def cast(values: Array, dtype: np.dtype[Any]) -> Array:
    """Integers that do not fit `dtype` become the nearest that does, where a cast would wrap."""
    if jnp.issubdtype(values.dtype, jnp.integer) and jnp.issubdtype(dtype, jnp.integer):
        given, room = np.iinfo(values.dtype), np.iinfo(dtype)
        if given.min < room.min or given.max > room.max:
            ends = max(given.min, room.min), min(given.max, room.max)
            values = jnp.clip(values, *map(values.dtype.type, ends))
    return values.astype(dtype)


def joined(channels: Sequence[Field], dtype: np.dtype[Any]) -> Array:
    """[N, C, A], channel by channel."""
    return stored(jnp.stack([cast(channel.values, dtype) for channel in channels], axis=1))


def spread(channels: Sequence[Field], dtype: np.dtype[Any]) -> Array:
    """The same from one word for each cell, so that the work for a cell is done once for all."""
    parts, numbers = _distinct(channels)
    starts = [0, *itertools.accumulate(part.width or MOST_BITS + 1 for part in parts)]
    if starts[-1] > MOST_BITS or len(channels) == 1:
        return joined(channels, dtype)
    word = word_type(starts[-1])
    each = (part.words.astype(word) << start for part, start in zip(parts, starts, strict=False))
    words = stage(functools.reduce(jnp.bitwise_or, each))
    shifts = [starts[n] + channel.shift for channel, n in zip(channels, numbers, strict=True)]
    masks = [2 ** (channel.bits or channel.width or 0) - 1 for channel in channels]
    return stored((words[:, None] >> _column(shifts, word) & _column(masks, word)).astype(dtype))


def _column(numbers: list[int], dtype: np.dtype[Any]) -> Any:
    """[C, 1]. A constant or a count spares an accelerator a lookup for each byte that it writes."""
    if len(set(numbers)) == 1:
        return dtype.type(numbers[0])
    counts = numbers == list(range(len(numbers)))
    return (jnp.arange(len(numbers), dtype=dtype) if counts else np.array(numbers, dtype))[:, None]
