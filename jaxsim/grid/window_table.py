"""A plane of bools that is prepared once, for all the windows of an episode."""

import numpy as np
from flax import struct
from jax import Array

from jaxsim.grid.cutting import Frame, Readers, cut_on_accelerator
from jaxsim.grid.strips import Strips
from jaxsim.xla.indexing import extended
from jaxsim.xla.platforms import by_platform


class WindowTable(struct.PyTreeNode):
    """A plane laid out for reading windows. Keep it in the state, and give it to a `Layer`."""

    _table: Array  # uint8, flat, as `_strips` lays it out
    _padded: Array  # uint8 [H + 2r, W + 2r]
    _strips: Strips = struct.field(pytree_node=False)

    @classmethod
    def create(cls, plane: Array, radius: int, outside: bool = False) -> "WindowTable":
        """Prepare a plane for reading windows.

        Args:
            plane: bool [H, W].
            radius: The radius r of a window, or the `reach` of a `View`.
            outside: What the cells off the map read as.

        Returns:
            The table, which takes about 1 + (2r+1)/8 bytes for each cell.
        """
        plane, strips = plane.astype(bool), Strips(plane.shape, radius)
        wide = extended(plane.astype(np.uint8), radius, radius, bool(outside), axis=1)
        padded = extended(wide, radius, radius, bool(outside))
        return cls(strips.table_of(plane, outside), padded, strips)

    @property
    def padded(self) -> Array:
        """The plane with a margin of r cells, as uint8 [H + 2r, W + 2r]."""
        return self._padded

    def read(self, positions: Array, present: Array) -> Array:
        """Cut out the square around each agent.

        Args:
            positions: The agents' cells, int32 [N, 2].
            present: bool [N]. The other agents see zeros.

        Returns:
            Zeros and ones, uint8 [N, 2r+1, 2r+1].
        """
        frame = Frame(*[self._strips.radius] * 3)

        def from_padded(table: WindowTable, readers: Readers) -> Array:
            return cut_on_accelerator(frame, table._padded, readers) * readers.present[:, None]

        readers = Readers(positions, present, None)
        flat = by_platform(self, readers, cpu=WindowTable._from_strips, accelerator=from_padded)
        return flat.reshape(-1, *frame.shape)

    def _from_strips(self, readers: Readers) -> Array:
        return self._strips.read(self._table, readers.positions, readers.present)
