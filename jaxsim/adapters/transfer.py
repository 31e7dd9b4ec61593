"""Trees of arrays into and out of a compiled call, at a small cost for each call.

JAX spends microseconds on each array that it passes, and more on each description that it must
compare. For a small world that is many times the step itself. So small arrays travel together as
the bytes of one, and descriptions are compared by identity.
"""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

H = TypeVar("H", bound=Hashable)

# Copying a larger array would take longer than passing it apart.
_MOST_BYTES = 2**14


@jax.tree_util.register_static
class Shared(Generic[H]):
    """A value that hashes and compares by identity. `shared` gives one for all equal values."""

    def __init__(self, value: H) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return shared, (self.value,)


@functools.lru_cache(maxsize=1024)
def shared(value: H) -> Shared[H]:
    return Shared(value)


class _Layout(NamedTuple):
    structure: Any
    names: tuple[str | None, ...]  # each leaf's field of `record`, and None if it travels apart
    record: np.dtype[np.void]


class Parcel(NamedTuple):
    data: Array  # uint8 [bytes]: one record of the small leaves, with the widest dtypes first
    apart: tuple[Any, ...]  # the other leaves
    layout: Shared[_Layout]


def pack(tree: Any) -> Parcel:
    leaves, structure = jax.tree.flatten(tree)
    names = tuple(str(index) if _is_small(leaf) else None for index, leaf in enumerate(leaves))
    small = [(name, leaf) for name, leaf in zip(names, leaves, strict=True) if name]
    small.sort(key=lambda named: -named[1].dtype.itemsize)
    record = np.dtype([(name, leaf.dtype, leaf.shape) for name, leaf in small])
    apart = tuple(leaf for name, leaf in zip(names, leaves, strict=True) if not name)
    layout = shared(_Layout(structure, names, record))
    return Parcel(_joined([leaf for _, leaf in small]), apart, layout)


def unpack(parcel: Parcel) -> Any:
    """The tree given to `pack`, as JAX's arrays."""
    structure, names, record = parcel.layout.value
    small, apart = _parted(parcel.data, record), iter(parcel.apart)
    return structure.unflatten([small[name] if name else next(apart) for name in names])


def fetch(parcel: Parcel) -> Any:
    """The tree as writable NumPy arrays. The caller must drop `parcel`, whose memory they take."""
    structure, names, record = parcel.layout.value
    apart = map(writable, jax.device_get(parcel.apart) if parcel.apart else ())
    small = np.ndarray((), record, np.asarray(parcel.data))
    # A view would let a kept reward hold on to the observations.
    return structure.unflatten([small[name].copy() if name else next(apart) for name in names])


class Stacks(NamedTuple):
    """A tree whose leaves another library can take as views, each of its own dtype."""

    stacked: tuple[Array, ...]  # [leaves, ...]: the small leaves of one shape and dtype
    apart: tuple[Array, ...]  # the other leaves. Stacked alone, XLA would compute some twice.
    layout: Shared[tuple[Any, tuple[int, ...]]]  # the structure, and each leaf's stack or else -1

    def tree(self, view: Callable[[Array], Any], unstack: Callable[[Any], Iterable[Any]]) -> Any:
        structure, homes = self.layout.value
        leaves = [*(iter(unstack(view(array))) for array in self.stacked), map(view, self.apart)]
        return structure.unflatten([next(leaves[home]) for home in homes])


def stack(tree: Any) -> Stacks:
    leaves, structure = jax.tree.flatten(tree)
    kinds = [(leaf.shape, leaf.dtype) if _is_small(leaf) else None for leaf in leaves]
    common = [kind for kind in dict.fromkeys(kinds) if kind and kinds.count(kind) > 1]
    homes = tuple(common.index(kind) if kind in common else -1 for kind in kinds)

    def at(home: int) -> tuple[Array, ...]:
        return tuple(leaf for leaf, its in zip(leaves, homes, strict=True) if its == home)

    stacked = tuple(jnp.stack(at(home)) for home in range(len(common)))
    return Stacks(stacked, at(-1), shared((structure, homes)))


def _is_small(leaf: Any) -> bool:
    """Keys, Python's numbers and weakly typed arrays would not come back as they were."""
    if not isinstance(leaf, Array) or jax.typeof(leaf).weak_type:
        return False
    is_plain = isinstance(leaf.dtype, np.dtype) and leaf.dtype.kind in "biuf"
    return is_plain and leaf.nbytes <= _MOST_BYTES


@functools.partial(jax.jit, inline=True)
def _joined(leaves: list[Array]) -> Array:
    # Only a change of width takes work, so the leaves of each width are changed together.
    parts = [jnp.zeros(0, jnp.uint8)]
    for width, alike in itertools.groupby(leaves, lambda leaf: leaf.dtype.itemsize):
        words = jnp.concatenate([_as(leaf, np.dtype(f"u{width}")).ravel() for leaf in alike])
        parts.append(lax.bitcast_convert_type(words, jnp.uint8).ravel())
    return jnp.concatenate(parts)


@functools.partial(jax.jit, static_argnums=1, inline=True)
def _parted(data: Array, record: np.dtype[np.void]) -> dict[str, Array]:
    leaves = {}
    for width, alike in itertools.groupby(record.names or (), lambda n: record[n].base.itemsize):
        fields = {name: record[name] for name in alike}
        size = sum(field.itemsize for field in fields.values())
        words = _as(data[:size].reshape(-1, width), np.dtype(f"u{width}")).ravel()
        for name, field in fields.items():
            count = field.itemsize // width
            leaves[name], words = _as(words[:count], field.base).reshape(field.shape), words[count:]
        data = data[size:]
    return leaves


def _as(array: Array, dtype: np.dtype[Any]) -> Array:
    """The same bytes as another dtype."""
    has_bools = bool in (array.dtype, dtype)
    return array.astype(dtype) if has_bools else lax.bitcast_convert_type(array, dtype)


class _Owner:
    """Keeps a read-only array alive, and offers its memory to NumPy as writable."""

    def __init__(self, array: np.ndarray) -> None:
        self._array = array
        interface = array.__array_interface__
        self.__array_interface__ = {**interface, "data": (interface["data"][0], False)}


def writable(array: np.ndarray) -> np.ndarray:
    # Each output of a call has a buffer of its own, and JAX never reads this one again. Copying
    # the observations just to make them writable would take nearly as long as a scanned step.
    return np.asarray(_Owner(array)) if array.size and array.dtype.isbuiltin == 1 else array.copy()
