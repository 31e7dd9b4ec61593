"""Which free cells can reach each other."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array, lax

from jaxsim.bits import bitmaps
from jaxsim.bits.bitsets import WORD_BITS, Ranked
from jaxsim.xla.indexing import scatter, take
from jaxsim.xla.loops import Pace, settle


class Regions(struct.PyTreeNode):
    """The cells that agents may be placed on, grouped by region. Cells are flat indices."""

    cells: Array  # int32 [H * W]: region after region; the entries past `count` mean nothing
    count: Array  # int32 []
    # By cell, int32 [H * W]; or scalars if there is one region.
    first: Array  # where its region starts in `cells`
    size: Array  # how many cells its region has, or 0 if it has none

    def around(self, cells: Array) -> tuple[Array, Array]:
        """`first` and `size` for `cells` [N]. Scalars save most of a shuffle's divisions."""
        if self.first.ndim == 0:
            return self.first, self.size
        return take(self.first, cells), take(self.size, cells)

    def at(self, slots: Array) -> Array:
        return take(self.cells, slots)


class SparseRegion(struct.PyTreeNode):
    """One region, from which too few cells are drawn to pay for listing them all."""

    ranked: Ranked  # its rows, each in whole words
    width: int = struct.field(pytree_node=False)

    @property
    def count(self) -> Array:
        return self.ranked.size

    def around(self, cells: Array) -> tuple[Array, Array]:
        return jnp.int32(0), self.count

    def at(self, slots: Array) -> Array:
        rows, cols = jnp.divmod(self.ranked.at(slots), self.width + -self.width % WORD_BITS)
        return jnp.where(slots < self.count, rows * self.width + cols, 0)


def region_for(draws: int, bitmap: Array, width: int) -> Regions | SparseRegion:
    """The connected cells of a `bitmap`, in the form that suits so many `draws`."""
    if draws <= bitmap.size // 2:
        return SparseRegion(Ranked.of(bitmap.T.ravel()), width)
    return one_region(bitmaps.unpack(bitmap, width))


def whole_map(num_cells: int) -> Regions:
    """The one region of a map with no walls."""
    cells = jnp.arange(num_cells, dtype=jnp.int32)
    count = jnp.int32(num_cells)
    return Regions(cells, count, jnp.int32(0), count)


def one_region(mask: Array) -> Regions:
    """The cells of `mask` [H, W], which are known to be connected."""
    mask = mask.ravel()
    ends = jnp.cumsum(mask, dtype=jnp.int32)
    indices = jnp.arange(mask.size, dtype=jnp.int32)
    # The other cells send a 0 to the last slot, which changes nothing and needs no branch.
    slots = jnp.where(mask, ends - 1, mask.size - 1)
    cells = scatter(jnp.zeros_like(indices), "max", slots, jnp.where(mask, indices, 0))
    return Regions(cells, ends[-1], jnp.int32(0), ends[-1])


@jax.jit
def find_regions(walls: Array) -> Regions:
    """Every region of `walls` [H, W] but the lone cells, where no goal could be reached."""
    labels = _label_regions(walls)

    # By label: the size of each region, and where it ends when the regions lie end to end.
    sizes = scatter(jnp.zeros_like(labels), "add", labels, jnp.ones_like(labels))
    sizes = jnp.where(sizes > 1, sizes, 0)
    ends = jnp.cumsum(sizes, dtype=jnp.int32)

    # Sorting by label lays them so, with the cells that belong to none at the end.
    size = take(sizes, labels)
    indices = jnp.arange(walls.size, dtype=jnp.int32)
    _, cells = lax.sort((jnp.where(size > 0, labels, walls.size), indices), num_keys=1)
    return Regions(cells, ends[-1], take(ends - sizes, labels), size)


def restricted(regions: Regions, mask: Array) -> Regions:
    """The cells of `mask` [H, W] among those of `find_regions`, still grouped by region."""
    slots = jnp.arange(mask.size, dtype=jnp.int32)
    kept = take(mask.ravel(), regions.cells) & (slots < regions.count)
    before = jnp.cumsum(jnp.pad(kept, (1, 0)), dtype=jnp.int32)  # how many are kept before a slot
    first = take(before, regions.first)
    size = take(before, regions.first + regions.size) - first
    return Regions(take(regions.cells, one_region(kept).cells), before[-1], first, size)


def find_roots(parents: Array) -> Array:
    """int32 [M]: the root of each node of the forest `parents` [M], by pointer jumping."""

    def jump(parents: Array) -> tuple[Array, Array]:
        jumped = take(parents, parents)
        return jumped, jnp.any(jumped != parents)

    return settle(jump, parents, Pace(ahead=5, per_test=2))


def _label_regions(walls: Array) -> Array:
    """int32 [H * W]: the lowest cell of each cell's region. A wall is its own.

    Whole trees merge in each round, so even a maze takes a logarithmic number of rounds.
    """

    def merge(labels: Array) -> tuple[Array, Array]:
        # The root of each tree takes as its parent the lowest label beside any of its cells.
        lowest = _lowest_beside(labels, walls)
        return find_roots(scatter(labels, "min", labels, lowest)), jnp.any(lowest < labels)

    return settle(merge, jnp.arange(walls.size, dtype=jnp.int32), Pace(ahead=1))


def _lowest_beside(labels: Array, walls: Array) -> Array:
    """int32 [H * W]: the lowest label among each free cell's free neighbours, or else H * W."""
    no_label = walls.size
    plane = jnp.where(walls, no_label, labels.reshape(walls.shape))
    plane = jnp.pad(plane, 1, constant_values=no_label)
    vertical = jnp.minimum(plane[:-2, 1:-1], plane[2:, 1:-1])
    sideways = jnp.minimum(plane[1:-1, :-2], plane[1:-1, 2:])
    return jnp.where(walls, no_label, jnp.minimum(vertical, sideways)).ravel()
