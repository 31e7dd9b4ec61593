"""How a CPU reads windows of zeros and ones: each as one run of bytes.

Copying a window row by row would take most of a step. So a map is cut into overlapping strips, one
for each column and each as wide as a window: in its strip, a whole window is one contiguous run.

Eight neighbouring strips share their bytes, a bit each, and the strip in bit b starts b bytes
late. That shift lines them up, so a cell falls in the same byte in all eight, and marking an agent
takes one write for each group of eight strips that shows it.
"""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import extended, rows_and_cols, runs, scatter

_GROUP = 8  # the strips that share their bytes


def _group_of(columns: Array) -> Array:
    """`columns // 8`, without the correction for negative numbers that a division needs."""
    return columns >> 3


def _place_in_group(columns: Array) -> Array:
    """`columns % 8`: both the bit that holds a column's strip, and how late that strip starts."""
    return columns & (_GROUP - 1)


@dataclasses.dataclass(frozen=True)
class Strips:
    """The layout of a table, which is flat: group after group, and in each, row after row."""

    map_shape: tuple[int, ...]
    radius: int

    @property
    def side(self) -> int:
        return 2 * self.radius + 1

    @property
    def span(self) -> int:
        """The columns that a group of strips covers."""
        return self.side + _GROUP - 1

    @property
    def num_groups(self) -> int:
        return -(-self.map_shape[1] // _GROUP)

    @property
    def num_rows(self) -> int:
        """The padded map's, and room for the late start."""
        return self.map_shape[0] + 2 * self.radius + -(-(_GROUP - 1) // self.side)

    @property
    def group_size(self) -> int:
        return self.num_rows * self.side

    def showing(self, columns: Array) -> Array:
        """The bits, as uint8, of the strips of a group that show its given `columns`."""
        above, below = (jnp.clip(end, 0, _GROUP) for end in (columns + 1, columns + 1 - self.side))
        return ((1 << above) - (1 << below)).astype(jnp.uint8)

    def require_indexable(self, num_bytes: int) -> None:
        if num_bytes > INT32_MAX:
            raise ValueError(
                f"a view radius of {self.radius} on a map of size {self.map_shape} needs "
                f"{num_bytes / 2**30:,.1f} GiB for a table of windows, and the limit is 2 GiB"
            )

    def read(self, table: Array, positions: Array, present: Array, first_group: int = 0) -> Array:
        """uint8 [N, (2r+1)²]: the flat window around each of `positions`."""
        self.require_indexable(table.size)
        rows, cols = rows_and_cols(positions)
        group_starts = (_group_of(cols) + first_group) * self.group_size
        starts = group_starts + rows * self.side + _place_in_group(cols)
        bit = (present.astype(jnp.int32) << _place_in_group(cols)).astype(jnp.uint8)
        cells = runs(table, starts, self.side**2) & bit[:, None]
        return jnp.minimum(cells, 1)

    def table_of(self, plane: Array, outside: bool) -> Array:
        """The table of a `plane`, bool [H, W], beyond which all cells read as `outside`."""
        side, groups, radius = self.side, self.num_groups, self.radius
        wraps = -(-self.span // side)
        right = _GROUP * groups + wraps * side - plane.shape[1] - radius
        bottom = self.num_rows - plane.shape[0] - radius
        beyond = 255 * bool(outside)  # a cell that is set has all its bits set
        padded = extended(-plane.astype(jnp.uint8), radius, right, beyond, axis=1)
        padded = extended(padded, radius + wraps - 1, bottom, beyond)

        def group(first_column: Array) -> Array:
            # A group covers more columns than a row has bytes. The rest wrap into the rows below.
            table, shape = jnp.zeros(self.group_size, jnp.uint8), (self.num_rows, side)
            for wrap in range(wraps):
                corner = jnp.int32(wraps - 1 - wrap), first_column + wrap * side
                cells = lax.dynamic_slice(padded, corner, shape, allow_negative_indices=False)
                bits = self.showing(jnp.arange(side, dtype=jnp.int32) + wrap * side)
                table |= stored(cells).ravel() & stored(jnp.tile(bits, self.num_rows))
            return table

        return stored(jax.vmap(group)(_GROUP * jnp.arange(groups, dtype=jnp.int32)).ravel())

    def of_marks(
        self, cells: tuple[Array, Array], marked: Array, positions: Array, present: Array
    ) -> Array:
        """The windows of those of the rows and columns `cells` that are `marked`, each once."""
        # Groups before the first and after the last take the marks that no strip shows.
        reach = -(-self.span // _GROUP)
        rows, columns = (axis + self.radius for axis in cells)
        last_group = _group_of(columns)
        row_starts = rows * self.side + (reach - 1) * self.group_size
        num_bytes = (reach + (self.map_shape[1] - 1 + self.radius) // _GROUP) * self.group_size
        self.require_indexable(num_bytes)
        back = jnp.arange(reach, dtype=jnp.int32)[:, None]
        in_group = _place_in_group(columns) + _GROUP * back
        places = row_starts + (last_group - back) * self.group_size + in_group
        # Marks that share a byte have different bits, so their sum is their union.
        marks = self.showing(in_group) * marked
        table = scatter(jnp.zeros(num_bytes, jnp.uint8), "add", places, marks)
        return self.read(table, positions, present, first_group=reach - 1)
