"""For each agent and cell, the moves that bring it closer to its goal.

On a 4-connected grid, neighbours' distances differ by exactly 1. So bit 1 of the distance, with its
parity, tells which neighbours are closer, and the search never has to store a distance.
"""

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.bits import bitmaps
from jaxsim.bits.bitsets import (
    EVEN_BITS,
    ODD_BITS,
    four_bits,
    interleave,
    interleaved_word,
    word_of,
)
from jaxsim.bits.fronts import MOST_WORDS_UNTILED, flood_from
from jaxsim.grid.moves import same_cell
from jaxsim.runtime.memory import require_memory
from jaxsim.xla.groups import map_in_groups
from jaxsim.xla.restart import restart_where

_WORDS_IN_CACHE = 4096


class Directions(struct.PyTreeNode):
    """Shortest-path directions, in half a byte for each agent and cell."""

    _free: Array  # uint32 [W / 32, H]: a bitmap
    _goals: Array  # int32 [N, 2]
    _table: Array  # uint32 [N, W / 32, H, 4]: a bitmap for each direction, interleaved

    @classmethod
    def create(cls, walls: Array, goals: Array) -> "Directions":
        """Search a map from each agent's goal.

        Args:
            walls: bool [H, W].
            goals: int32 [N, 2].

        Returns:
            The directions.

        Raises:
            ValueError: They cannot fit in memory.
        """
        free = bitmaps.pack(~walls)
        require_memory(f"the directions of {len(goals):,} agents", 16 * free.size * len(goals))
        on_cpu = max(_WORDS_IN_CACHE // free.size, 1) if free.size <= MOST_WORDS_UNTILED else 1
        return cls(free, goals, map_in_groups(_search, free, goals, 64 * free.size, on_cpu))

    def retarget(self, goals: Array, walls: Array | None = None) -> "Directions":
        """Change the goals, or the map. Only what differs from before costs a search.

        Args:
            goals: int32 [N, 2].
            walls: bool [H, W], if the map may have changed.

        Returns:
            The directions to those goals.
        """
        free = self._free if walls is None else bitmaps.pack(~walls)
        changed = ~same_cell(goals, self._goals)
        if free is not self._free:
            changed |= (free != self._free).any()
        table = restart_where(changed, lambda x: _search(*x), (free[None], goals), self._table)
        return Directions(free, goals, table)

    def _is_for(self, walls: Array) -> Array:
        """bool []: whether these are the directions among `walls` [H, W]."""
        return jnp.array_equal(self._free, bitmaps.pack(~walls))

    def closer(self, positions: Array, agents: Array | None = None) -> Array:
        """Find the moves that lead agents closer to their goals.

        Args:
            positions: Cells, int32 [..., 2].
            agents: Whose goal counts at each cell, integers [...]. By default, agent i's in row i.

        Returns:
            int32 [...], in which bit a - 1 is set if action a leads closer. No bit is set on the
            goal, or where it is out of reach.
        """
        agents = jnp.arange(len(self._goals)) if agents is None else agents
        rows, cols = positions[..., 0], positions[..., 1]
        return four_bits(self._table[agents, word_of(cols), rows, interleaved_word(cols)], cols)


def _search(free: Array, goal: Array) -> Array:
    """uint32 [W / 32, H, 4]: one goal's table."""
    reached, second_bit = flood_from(goal, free)
    # The cells at an odd distance make a chessboard. `odd_first` [H] says if column 0 is one.
    odd_first = (jnp.arange(free.shape[1]) + goal.sum()) & 1 == 1
    odd = jnp.where(odd_first, jnp.uint32(EVEN_BITS), jnp.uint32(ODD_BITS))
    # One less than an odd distance has the same bit 1, and one less than an even one has not.
    ahead = zip(*map(bitmaps.neighbours, (reached, second_bit)), strict=True)
    return interleave([reached & there & (second_bit ^ other ^ odd) for there, other in ahead])
