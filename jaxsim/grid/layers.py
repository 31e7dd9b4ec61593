"""What a view can show. A layer says what is where, and knows nothing of how it is read."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.grid.window_table import WindowTable
from jaxsim.inputs.limits import as_size
from jaxsim.inputs.values import as_count

MOST_BITS = 32


class Padded(struct.PyTreeNode):
    values: Array  # [H + 2r, W + 2r]
    radius: int = struct.field(pytree_node=False)


class Things(struct.PyTreeNode):
    cells: Array  # int32 [K, 2]
    values: Array  # [K]
    size: tuple[int, int] = struct.field(pytree_node=False)
    distinct: bool = struct.field(pytree_node=False)


class Flags(struct.PyTreeNode):
    layer: "Layer"
    places: tuple[int, ...] = struct.field(pytree_node=False)


class Teams(struct.PyTreeNode):
    layers: tuple["Layer", ...]
    teams: Array  # [N]


class Goals(struct.PyTreeNode):
    cells: Array  # int32 [N, 2]
    shown: Array  # bool [N]


class Beside(struct.PyTreeNode):
    marks: Array  # [N]


class Own(struct.PyTreeNode):
    values: Array  # [N], or [N, rows, cols]


class Layer(struct.PyTreeNode):
    """Something that a `View` shows, as one channel unless its constructor says otherwise.

    Attributes:
        plane: An array [H, W] of bools, counts or floats, or a `WindowTable`.
        outside: What the cells off the map read as. By default 0, or a table's own value.
        opaque: Whether the cells in which it is not 0 hide what lies behind them.
        bits: The size of a count, from 1 to 32. A count below 0 reads as 0, and one that is too
            high as the highest that fits. Layers that give it are read together, which is faster.
            Bools take 1, and uint8 takes 8.
    """

    plane: Any
    outside: float | None = struct.field(pytree_node=False, default=None)
    opaque: bool = struct.field(pytree_node=False, default=False)
    bits: int | None = struct.field(pytree_node=False, default=None)

    @classmethod
    def of_agents(
        cls,
        cells: Array,
        values: Array,
        size: tuple[int, int],
        *,
        distinct: bool = False,
        opaque: bool = False,
        bits: int | None = None,
    ) -> "Layer":
        """Show agents, or any other things, with no plane of them being made first.

        Args:
            cells: Their cells, int32 [..., 2]. Those that are off the map are not shown.
            values: Bools or non-negative numbers [...], with 0 for those that are not to be shown.
                A cell shows the highest value on it.
            size: The map's `(height, width)`.
            distinct: A promise that no two of those shown share a cell, which saves a pass.
            opaque: Whether they hide what lies behind them.
            bits: The size of a value, as for a plane.

        Returns:
            The layer.
        """
        cells = _as_cells("cells", cells)
        values = jnp.broadcast_to(values, cells.shape[:-1]).ravel()
        return cls(
            Things(cells.reshape(-1, 2), values, as_size(size), distinct), None, opaque, bits
        )

    @classmethod
    def with_margin(
        cls, plane: Array, margin: int, *, opaque: bool = False, bits: int | None = None
    ) -> "Layer":
        """Show a plane that also says what lies off the map, such as the far side of a torus.

        Args:
            plane: [H + 2 margin, W + 2 margin].
            margin: Its cells beyond each edge, which must be at least the view's `reach`.
            opaque: As for a plane.
            bits: As for a plane.

        Returns:
            The layer.
        """
        margin = as_count("margin", margin, 0)
        if plane.ndim != 2 or min(plane.shape) <= 2 * margin:
            raise ValueError(f"a plane of shape {plane.shape} has no map in a margin of {margin}")
        return cls(Padded(plane, margin), None, opaque, bits)

    @classmethod
    def of_flags(cls, plane: Array, places: Sequence[int]) -> "Layer":
        """Show some bits of a plane of integers, with a channel for each.

        Args:
            plane: Integers [H, W].
            places: The bit of each channel, where 0 is the lowest.

        Returns:
            The layer.
        """
        places = tuple(as_count("a flag's place", place, 0, MOST_BITS - 1) for place in places)
        bits = max(places, default=0) + 1
        unsigned = np.min_scalar_type(2**bits - 1)
        return cls(
            Flags(cls(plane.astype(unsigned) & unsigned.type(2**bits - 1), bits=bits), places)
        )

    @classmethod
    def by_team(cls, layers: Sequence["Layer"], teams: Array) -> "Layer":
        """Show each agent two channels: its own team's layer, and the highest of the others.

        Args:
            layers: A layer of one channel for each team.
            teams: Each reader's team, as integers [N]. One that has no layer sees all as others.

        Returns:
            The layer.
        """
        if not layers or any(isinstance(layer.plane, Flags | Teams) for layer in layers):
            raise ValueError("by_team needs a layer of one channel for each team")
        return cls(Teams(tuple(layers), jnp.asarray(teams)))

    @classmethod
    def of_goals(cls, goals: Array, shown: Array | bool = True) -> "Layer":
        """Show each agent its own goal, or the cell of its window that is nearest to it.

        Args:
            goals: int32 [N, 2].
            shown: bool [N], true for the agents that have a goal.

        Returns:
            The layer, which nothing hides.
        """
        goals = _as_cells("goals", goals)
        return cls(Goals(goals, jnp.broadcast_to(jnp.asarray(shown, bool), goals.shape[:-1])))

    @classmethod
    def beside(cls, marks: Array) -> "Layer":
        """Mark for each agent some of the four cells beside it.

        Args:
            marks: int32 [N], as `Directions.closer` gives: bit a - 1 marks where action a leads.

        Returns:
            The layer, which nothing hides.
        """
        return cls(Beside(jnp.asarray(marks)))

    @classmethod
    def filled(cls, values: Array, bits: int | None = None) -> "Layer":
        """Tell each agent one fact, such as its team, in every cell of its window.

        Args:
            values: Bools, counts or floats [N].
            bits: The size of a count, as for a plane.

        Returns:
            The layer, which nothing hides.
        """
        return cls(Own(jnp.asarray(values)), bits=bits)

    @classmethod
    def of_windows(cls, windows: Array, bits: int | None = None) -> "Layer":
        """Show each agent a window that you have worked out yourself, such as its own trail.

        Args:
            windows: [N, rows, cols], in the view's shape.
            bits: The size of a count, as for a plane.

        Returns:
            The layer, which is neither turned nor hidden.
        """
        return cls(Own(jnp.asarray(windows)), bits=bits)


def _as_cells(name: str, cells: Any) -> Array:
    cells = jnp.asarray(cells)
    if cells.shape[-1:] != (2,) or not jnp.issubdtype(cells.dtype, jnp.integer):
        raise ValueError(f"{name} must be integers [..., 2], got {cells.dtype}{list(cells.shape)}")
    return jnp.asarray(cells, jnp.int32)


def leaves(layer: Layer) -> list[Layer]:
    """The layers of one channel each from which `layer` takes its own channels."""
    match layer.plane:
        case Flags(layer=inner):
            return [inner]
        case Teams(layers=layers):
            return list(layers)
    return [layer]


def is_shared(layer: Layer) -> bool:
    """Whether a leaf lies on the map, and is not each agent's own."""
    return not isinstance(layer.plane, Goals | Beside | Own)


def dtype_of(layer: Layer) -> np.dtype[Any]:
    """That of a leaf's values."""
    match layer.plane:
        case WindowTable() | Goals() | Beside():
            return np.dtype(bool)
        case Padded(values=values) | Things(values=values) | Own(values=values):
            return np.dtype(values.dtype)
    dtype: np.dtype[Any] = layer.plane.dtype
    return dtype


def bits_of(layer: Layer) -> int | None:
    """How many bits a leaf's values take, or None if they cannot share a word with others."""
    return layer.bits or {"bool": 1, "uint8": 8}.get(dtype_of(layer).name)


def size_of(layer: Layer) -> tuple[int, ...]:
    """The map of a shared leaf."""
    match layer.plane:
        case WindowTable(_strips=strips):
            return strips.map_shape
        case Padded(values=values, radius=radius):
            return tuple(side - 2 * radius for side in values.shape)
        case Things(size=size):
            return size
    return tuple(layer.plane.shape)


def word_type(bits: int) -> np.dtype[Any]:
    return np.min_scalar_type(2**bits - 1)


def saturated(values: Array, dtype: Any, highest: int) -> Array:
    """Integers or bools as the unsigned `dtype`, clipped to the range from 0 to `highest`."""
    if values.dtype != bool:
        values = jnp.clip(values, 0, values.dtype.type(min(highest, np.iinfo(values.dtype).max)))
    return values.astype(dtype)


def in_range(layer: Layer, values: Array) -> Array:
    """The `values` of a leaf, in the smallest dtype that holds its bits."""
    bits = bits_of(layer)
    return values if bits is None else saturated(values, word_type(bits), 2**bits - 1)
