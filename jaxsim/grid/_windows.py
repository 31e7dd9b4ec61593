"""Square views of a map, one around each agent, as uint8 [N, 2r+1, 2r+1].

Copying a window row by row is what a step spends most on. So a crowded map is stored as strips,
one per column and each as wide as a window, and a whole window is then one contiguous copy. A
sparse map would not repay that memory and is stored as a single strip, as wide as the map.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim.grid._indexing import stored

# Narrow strips are used while they take at most this many times the bytes of the windows read.
_MAX_STRIP_OVERHEAD = 8
# Strips that are redrawn at every step must also stay in cache.
_MAX_REDRAWN_BYTES = 2**20


@dataclasses.dataclass(frozen=True)
class _Strips:
    """Strips stacked into one array [rows, width], followed by a blank window."""

    map_shape: tuple[int, ...]
    radius: int
    narrow: bool

    @classmethod
    def choose(
        cls, shape: tuple[int, ...], radius: int, num_agents: int, max_bytes: int = 2**30
    ) -> "_Strips":
        narrow = cls(shape, radius, True)
        size = narrow.count * narrow.height * narrow.width
        budget = min(_MAX_STRIP_OVERHEAD * num_agents * narrow.side**2, max_bytes)
        return cls(shape, radius, size <= budget)

    @property
    def side(self) -> int:
        return 2 * self.radius + 1

    @property
    def count(self) -> int:
        return self.map_shape[1] if self.narrow else 1

    @property
    def height(self) -> int:
        """The padding below a strip is the padding above the next."""
        return self.map_shape[0] + self.radius

    @property
    def width(self) -> int:
        return self.side if self.narrow else self.map_shape[1] + 2 * self.radius

    def corners(self, positions: Array) -> Array:
        """The flat index [N] where each window starts."""
        across = self.height * self.width if self.narrow else 1
        return positions[:, 0] * self.width + positions[:, 1] * across

    def read(self, table: Array, corners: Array, present: Array) -> Array:
        # Pointing absent agents at the blank window saves a masking pass over the output.
        corners = jnp.where(present, corners, table.size - self.side * self.width)
        # The compiler makes a single copy only of what it is shown as a single row.
        if self.narrow:
            windows = _runs(table.ravel(), corners, self.side**2)
        else:
            windows = stored(_slices(table, *_divmod(corners, self.width), (self.side,) * 2))
        return windows.reshape(-1, self.side, self.side)


def _divmod(indices: Array, pitch: int) -> tuple[Array, Array]:
    """Without the corrections that negative indices would need."""
    return lax.div(indices, np.int32(pitch)), lax.rem(indices, np.int32(pitch))


def _runs(line: ArrayLike, starts: Array, length: int) -> Array:
    def one(start: Array) -> Array:
        return lax.dynamic_slice(line, (start,), (length,), allow_negative_indices=False)

    return jax.vmap(one)(stored(starts))


def _slices(table: Array, rows: Array, cols: Array, shape: tuple[int, int]) -> Array:
    def one(row: Array, col: Array) -> Array:
        return lax.dynamic_slice(table, (row, col), shape, allow_negative_indices=False)

    return jax.vmap(one)(rows, cols)


class WindowTable(struct.PyTreeNode):
    """A plane laid out for reading windows. Keep it in the state if the plane does not change."""

    _table: Array
    _strips: _Strips = struct.field(pytree_node=False)

    @classmethod
    def create(cls, plane: Array, radius: int, num_agents: int, outside: int = 0) -> "WindowTable":
        """From a `plane` [H, W] of values in 0..255. Cells off the map read as `outside`."""
        strips = _Strips.choose(plane.shape, radius, num_agents)
        fill = jnp.uint8(outside)
        padded = jnp.pad(plane.astype(jnp.uint8), ((radius, 0), (radius, radius)), constant_values=fill)
        cols = jnp.arange(strips.count, dtype=jnp.int32)
        stacked = _slices(padded, jnp.zeros_like(cols), cols, (strips.height, strips.width))
        below = jnp.full((radius, strips.width), fill)
        blank = jnp.zeros((strips.side, strips.width), jnp.uint8)
        return cls(jnp.concatenate([stacked.reshape(-1, strips.width), below, blank]), strips)

    def read(self, positions: Array, present: Array) -> Array:
        """The window around each of `positions` [N, 2]; zeros where not `present` [N]."""
        return self._strips.read(self._table, self._strips.corners(positions), present)


def agent_windows(positions: Array, present: Array, shape: tuple[int, ...], radius: int) -> Array:
    """The `present` [N] agents that each sees, itself included, on a map of `shape`."""
    strips = _Strips.choose(shape, radius, len(positions), _MAX_REDRAWN_BYTES)
    corners = strips.corners(positions)
    # An agent shows in `copies` consecutive strips, one column further left in each. Those bytes
    # are evenly spaced, so in a table reshaped to that pitch they are one column: a single update.
    copies = strips.side if strips.narrow else 1
    strip = strips.height * strips.width
    pitch = max(strip - 1, 1) if strips.narrow else strips.width
    # Marks that spill over the sides of the map land in margins, and absent agents' beyond those.
    margin = copies // 2 * strip
    spare = strips.count * strip + 2 * margin + radius * strips.width
    first = jnp.where(present, corners + radius * strips.width + radius + copies // 2, spare)
    lines = spare // pitch + copies + 1 + -(-strips.side * strips.width // pitch)
    table = lax.scatter(
        jnp.zeros((lines, pitch), jnp.uint8),
        jnp.stack(_divmod(first, pitch), axis=1),
        jnp.ones((len(positions), copies), jnp.uint8),
        lax.ScatterDimensionNumbers((1,), (1,), (0, 1)),
        mode="promise_in_bounds",
    )
    return strips.read(table, corners + margin, present)


def goal_windows(positions: Array, goals: Array, present: Array, radius: int) -> Array:
    """A 1 at each agent's goal, or at the cell of the window's rim that is nearest to it."""
    side = 2 * radius + 1
    area = side * side
    row, col = (jnp.clip(goals[:, i] - positions[:, i], -radius, radius) + radius for i in (0, 1))
    # Every such window is a slice of one line with a single 1.
    line = np.zeros(2 * area, np.uint8)
    line[area - 1] = 1
    starts = jnp.where(present, area - 1 - row * side - col, area)
    return _runs(line, starts, area).reshape(-1, side, side)


def stack_windows(channels: list[Array]) -> Array:
    """uint8 [N, C, 2r+1, 2r+1]. Stacked flat, each window is copied in one long loop."""
    num_agents, side, _ = channels[0].shape
    flat = jnp.stack([channel.reshape(num_agents, -1) for channel in channels], axis=1)
    return stored(flat).reshape(num_agents, -1, side, side)
