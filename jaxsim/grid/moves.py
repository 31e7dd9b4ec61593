"""One simultaneous move of all agents: the boundary, then walls, then each other.

Rows and columns are worked on apart: kernels over an axis of length 2 do not vectorize.
"""

import enum

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from jaxsim.bits.bitsets import has_bit, lacks_bit
from jaxsim.bits.random import Stream, distinct_ranks, seed_of
from jaxsim.grid.actions import MOVES, NUM_ACTIONS
from jaxsim.grid.collisions import COLLISION_RULES, resolve_collisions
from jaxsim.inputs.values import require_choice
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import extended, flat_cells, rows_and_cols, take


class Outcome(enum.IntEnum):
    """What became of an action. Where two apply, the later one is reported."""

    WAITED = 0
    MOVED = 1
    BOUNDARY = 2
    WALL = 3
    AGENT = 4
    INVALID = 5


def same_cell(a: Array, b: Array) -> Array:
    """Compare cells, in one pass fewer than `(a == b).all(-1)` takes.

    Args:
        a: Cells [..., 2].
        b: Cells [..., 2] that broadcast against `a`.

    Returns:
        bool [...], true where they are equal.
    """
    return (a[..., 0] == b[..., 0]) & (a[..., 1] == b[..., 1])


def clip_to_boundary(
    rows: Array, cols: Array, low: Array, high: Array
) -> tuple[Array, Array, Array]:
    """Each axis clipped on its own to the corners `low` and `high` [2], and who crossed a side."""
    to_rows, to_cols = jnp.clip(rows, low[0], high[0]), jnp.clip(cols, low[1], high[1])
    return to_rows, to_cols, (to_rows != rows) | (to_cols != cols)


class Terrain(struct.PyTreeNode):
    """A map, with the actions that each of its cells allows worked out in advance.

    Attributes:
        size: The height and width without padding, int32 [2].
    """

    size: Array
    _open: Array  # unsigned [H, W]: bit a is set where action a does not end in an obstacle
    _moves: tuple[tuple[int, int], ...] = struct.field(pytree_node=False)

    @classmethod
    def create(
        cls, obstacles: Array, moves: ArrayLike = MOVES[:NUM_ACTIONS], size: Array | None = None
    ) -> "Terrain":
        """Prepare a map for moves.

        Args:
            obstacles: bool [H, W], true where no agent can stand.
            moves: The constant step of each of at most 32 actions, [A, 2].
            size: The height and width without padding, int32 [2]. By default, `(H, W)`.

        Returns:
            The terrain.
        """
        steps = tuple((row, col) for row, col in np.asarray(moves).tolist())
        if len(steps) > 32:
            raise ValueError(f"a terrain takes at most 32 moves, got {len(steps)}")
        size = jnp.array(obstacles.shape, jnp.int32) if size is None else size
        dtype = np.min_scalar_type(2 ** len(steps) - 1)
        bits = jnp.zeros(obstacles.shape, dtype)
        for action, (down, right) in enumerate(steps):
            ahead = _look(_look(obstacles, down, 0, size[0]), right, 1, size[1])
            bits |= (~ahead).astype(dtype) << action
        return cls(size, bits, steps)

    def aim(self, positions: Array, actions: Array) -> tuple[Array, Array]:
        """Find where actions lead, regardless of obstacles and other agents.

        Args:
            positions: The agents' cells, int32 [N, 2].
            actions: Valid actions [N].

        Returns:
            The cells [N, 2] once clipped to the map, and bool [N] for who crossed an edge.
        """
        rows, cols, crossed = self._aim(positions, actions)
        return jnp.stack([rows, cols], axis=-1), crossed

    def move(
        self,
        positions: Array,
        actions: Array,
        present: Array,
        collisions: str = "follow",
        key: Array | None = None,
    ) -> tuple[Array, Array]:
        """Move all agents at once.

        Args:
            positions: The agents' cells, int32 [N, 2].
            actions: Valid actions [N].
            present: bool [N]. The other agents neither move nor block.
            collisions: "follow", "priority", "strict", "queue" or "none".
            key: A JAX random key, if a random agent is to win a conflict and not the lowest index.

        Returns:
            The new positions [N, 2], and each agent's `Outcome` as int8 [N].
        """
        require_choice("collisions", collisions, COLLISION_RULES)
        if key is None:
            ranks = jnp.arange(len(actions), dtype=jnp.int32)
        else:
            ranks = distinct_ranks(seed_of(key, Stream.TIE_BREAK), len(actions))

        width, actions = self._open.shape[1], stored(actions)
        rows, cols, crossed = self._aim(positions, actions)
        cells = stored(flat_cells(positions, width))
        walled = lacks_bit(self._open_at(cells), actions.astype(jnp.uint32))
        targets = stored(jnp.where(walled, cells, rows * width + cols))
        moved = resolve_collisions(collisions, cells, targets, present, ranks, self._open.size)

        outcome = moved.astype(jnp.int8)
        for happened, code in (
            (crossed, Outcome.BOUNDARY),
            (walled, Outcome.WALL),
            ((targets != cells) & ~moved, Outcome.AGENT),
            (~present, Outcome.WAITED),
        ):
            outcome = jnp.where(happened, jnp.int8(code), outcome)
        from_rows, from_cols = rows_and_cols(positions)
        rows, cols = jnp.where(moved, rows, from_rows), jnp.where(moved, cols, from_cols)
        return jnp.stack([stored(rows), stored(cols)], axis=-1), stored(outcome)

    def action_mask(self, positions: Array) -> Array:
        """Find the actions that are worth taking.

        Args:
            positions: The agents' cells, int32 [N, 2].

        Returns:
            bool [N, A]: waiting, and each move that no obstacle or boundary blocks wholly.
        """
        return _as_mask(self._worth_taking(positions), len(self._moves))

    def _allows(self, positions: Array, moves: list[Array]) -> Array:
        """bool [N, A]: as `action_mask`, for A actions that each make the `moves` [N]."""
        worth_taking = self._worth_taking(positions)
        bits = jnp.zeros_like(worth_taking)
        for action, move in enumerate(moves):
            bits |= has_bit(worth_taking, move.astype(jnp.uint32)).astype(jnp.uint32) << action
        return _as_mask(bits, len(moves))

    def _worth_taking(self, positions: Array) -> Array:
        """uint32 [N], with a bit for each move."""
        bits = self._open_at(flat_cells(positions, self._open.shape[1]))
        from_rows, from_cols = rows_and_cols(positions)
        for action, step in enumerate(self._moves):
            rows, cols, _ = self._clip(positions, *step)
            stuck = (rows == from_rows) & (cols == from_cols)
            bit = jnp.uint32(1 << action)
            bits = jnp.where(stuck, bits & ~bit, bits) if any(step) else bits | bit
        return bits

    def _open_at(self, cells: Array) -> Array:
        return take(self._open.ravel(), cells).astype(jnp.uint32)

    def _aim(self, positions: Array, actions: Array) -> tuple[Array, Array, Array]:
        # Selects vectorize, and a lookup in the table of moves would not.
        down = right = jnp.zeros(actions.shape, jnp.int32)
        for action, step in enumerate(self._moves):
            down = jnp.where(actions == action, step[0], down) if step[0] else down
            right = jnp.where(actions == action, step[1], right) if step[1] else right
        return self._clip(positions, down, right)

    def _clip(
        self, positions: Array, down: ArrayLike, right: ArrayLike
    ) -> tuple[Array, Array, Array]:
        rows, cols = rows_and_cols(positions)
        return clip_to_boundary(rows + down, cols + right, jnp.zeros(2, jnp.int32), self.size - 1)


def _as_mask(bits: Array, count: int) -> Array:
    """bool [N, count], from the low `bits` [N]."""
    return has_bit(stored(bits)[:, None], jnp.arange(count, dtype=jnp.uint32))


def _look(plane: Array, step: int, axis: int, side: Array) -> Array:
    """For each cell, `plane` at `step` cells further along `axis`, clipped to range(side)."""
    along = jnp.expand_dims(jnp.arange(plane.shape[axis]), 1 - axis)
    far = plane.shape[1] if axis == 0 else 1
    for _ in range(abs(step)):
        at_edge = along == 0 if step < 0 else along >= side - 1
        line = extended(plane.ravel(), far, far)
        moved = line[2 * far * (step > 0) :][: plane.size].reshape(plane.shape)
        plane = stored(jnp.where(at_edge, plane, stored(moved)))
    return plane
