"""What a view refuses, since it would otherwise show something else than was meant."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.grid.actions import RIGHT, UP
from jaxsim.grid.cutting import Readers
from jaxsim.grid.layers import (
    MOST_BITS,
    Beside,
    Flags,
    Goals,
    Layer,
    Own,
    Padded,
    Teams,
    Things,
    bits_of,
    dtype_of,
    is_shared,
    leaves,
    size_of,
)
from jaxsim.grid.planes import on_map
from jaxsim.grid.window_table import WindowTable
from jaxsim.inputs.values import INT32_MAX, as_count, is_traced

_SOURCES = jax.Array | np.ndarray | WindowTable | Padded | Things | Goals | Beside | Own


def require_layers(layers: Sequence[Layer], reach: int, dtype: np.dtype[Any] | None) -> None:
    """That a view of this `reach` can show them, in the `dtype` if one is given."""
    if not isinstance(layers, Sequence) or not layers:
        raise ValueError(f"expected a list of at least one grid.Layer, got {layers!r:.60}")
    sizes = {}
    for index, layer in enumerate(layers):
        if not isinstance(layer, Layer):
            raise ValueError(f"layer {index} is no grid.Layer: wrap a plane as grid.Layer(plane)")
        for leaf in leaves(layer):
            try:
                _require_leaf(leaf, reach)
                if dtype is not None and not isinstance(layer.plane, Flags):
                    _require_room(leaf, dtype)
            except ValueError as error:
                raise ValueError(f"layer {index}: {error}") from None
            if is_shared(leaf):
                sizes[size_of(leaf)] = index
    if len(sizes) > 1:
        found = " and ".join(f"{size} for layer {index}" for size, index in sizes.items())
        raise ValueError(f"the layers must lie on one map, but its size is {found}")
    for height, width in sizes:
        if (height + 2 * reach) * (width + 2 * reach) > INT32_MAX:
            raise ValueError(f"a map of size {height, width} is too large for a view")


def _require_leaf(layer: Layer, reach: int) -> None:
    plane = layer.plane
    if not isinstance(plane, _SOURCES) or getattr(plane, "ndim", 2) != 2:
        found = f"shape {plane.shape}" if hasattr(plane, "shape") else type(plane).__name__
        raise ValueError(f"a plane is an array [H, W], got {found}")
    if isinstance(plane, WindowTable | Padded):
        radius = plane.radius if isinstance(plane, Padded) else plane._strips.radius
        if radius < reach:
            raise ValueError(f"it was prepared for a reach of {radius}, and the view's is {reach}")
        if layer.outside is not None:
            raise ValueError("a prepared plane has its own value for outside")
    is_float = jnp.issubdtype(dtype_of(layer), jnp.floating)
    if layer.bits is not None:
        as_count("bits", layer.bits, 1, MOST_BITS)
        if is_float:
            raise ValueError(f"bits are for counts, and it holds {dtype_of(layer)}")
    if layer.outside and not is_float:
        bits = bits_of(layer)
        limits = (0, 2**bits - 1) if bits else _limits(dtype_of(layer))
        if layer.outside % 1 or not limits[0] <= layer.outside <= limits[1]:
            wanted = f"a whole number from {limits[0]} to {limits[1]}"
            raise ValueError(f"outside must be {wanted}, got {layer.outside}")


def _require_room(layer: Layer, dtype: np.dtype[Any]) -> None:
    if jnp.issubdtype(dtype, jnp.floating):
        return
    if jnp.issubdtype(dtype_of(layer), jnp.floating):
        raise ValueError(f"it holds floats, so read it with dtype=np.float32, not {dtype}")
    if (bits := bits_of(layer)) and 2**bits - 1 > _limits(dtype)[1]:
        raise ValueError(f"its {bits} bits do not fit in dtype={dtype}")


def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def narrowed(layer: Layer) -> Layer:
    """With NumPy's integers of 64 bits clipped to 32, where JAX would wrap them around."""

    def narrow(leaf: Any) -> Any:
        if not (isinstance(leaf, np.ndarray) and leaf.dtype.kind in "iu" and leaf.itemsize == 8):
            return leaf
        is_unsigned = leaf.min(initial=0) >= 0 and leaf.max(initial=0) > INT32_MAX
        limits = np.iinfo(np.uint32 if is_unsigned else np.int32)
        return leaf.clip(limits.min if leaf.dtype.kind == "i" else 0, limits.max).astype(
            limits.dtype
        )

    fitted: Layer = jax.tree.map(narrow, layer)
    return fitted


def require_readers(
    layers: Sequence[Layer], shape: tuple[int, int], positions: Any, present: Any, headings: Any
) -> Readers:
    """The arrays of the agents that read, if these and the layers agree on their number."""
    positions = jnp.asarray(positions)
    if positions.shape[1:] != (2,) or not jnp.issubdtype(positions.dtype, jnp.integer):
        found = f"{positions.dtype}{list(positions.shape)}"
        raise ValueError(f"positions must be integers [N, 2], got {found}")
    if not len(positions):
        raise ValueError("a view needs at least 1 agent, which need not be present; got 0")
    headings = None if headings is None else jnp.asarray(headings, jnp.int32)
    readers = Readers(positions.astype(jnp.int32), jnp.asarray(present, bool), headings)
    each: dict[str, Any] = {"present": readers.present, "headings": headings}
    for index, layer in enumerate(layers):
        if isinstance(layer.plane, Teams):
            each[f"the teams of layer {index}"] = layer.plane.teams
        for own in (leaf.plane for leaf in leaves(layer) if not is_shared(leaf)):
            values = jax.tree.leaves(own)[-1]
            is_windows = isinstance(own, Own) and values.shape[1:] == shape
            each[f"layer {index}"] = (
                jax.ShapeDtypeStruct(values.shape[:1], bool) if is_windows else values
            )
    for name, array in each.items():
        if array is not None and array.shape != positions.shape[:1]:
            wanted = f"one entry for each of the {len(positions)} agents, whose view is {shape}"
            raise ValueError(f"{name} must have {wanted}; got shape {array.shape}")
    sizes = [size_of(leaf) for layer in layers for leaf in leaves(layer) if is_shared(leaf)]
    if not is_traced(readers):
        if (wrong := np.flatnonzero(_is_astray(jax.device_get(readers), sizes))).size:
            raise ValueError(
                f"agent {wrong[0]} is present, but off the map or with no heading 1 to 4"
            )
    elif headings is not None:  # a turned window is read with no bounds
        return readers._replace(present=readers.present & ~_is_astray(readers, sizes))
    return readers


def _is_astray(readers: Readers, sizes: list[tuple[int, ...]]) -> Any:
    """bool [N]"""
    fits: Any = True
    positions, present, headings = readers
    if sizes:
        fits &= on_map(positions[:, 0], positions[:, 1], sizes[0])
    if headings is not None:
        fits &= (headings >= UP) & (headings <= RIGHT)
    return present ^ (present & fits)
