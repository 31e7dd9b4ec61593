"""For each agent and cell, the moves that bring it closer to its goal.

On a 4-connected grid, neighbours' distances differ by exactly 1. So bit 1 of the distance, with its
parity, tells which neighbours are closer, and the search never has to store a distance.
"""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array, lax

from jaxsim._limits import require_memory
from jaxsim._restart import restart_where
from jaxsim.grid import _bitmaps as bitmaps
from jaxsim.grid._moves import same_cell
from jaxsim.grid._stored import stored

_WORDS_PER_CHUNK = 4096


def interleave(planes: list[Array]) -> Array:
    """Four planes of words [...] as words [..., 4], so that one read gives a bit of each plane."""
    lanes = jnp.arange(4, dtype=jnp.uint32)
    moved = [(plane[..., None] >> lanes & 0x11111111) << bit for bit, plane in enumerate(planes)]
    return moved[0] | moved[1] | moved[2] | moved[3]


def four_bits(word: Array, bit: Array) -> Array:
    """int32: the planes' bit `bit % 32`, from the interleaved word number `bit % 4`."""
    return (word >> (bit & 28).astype(jnp.uint32) & 15).astype(jnp.int32)


class Directions(struct.PyTreeNode):
    """Shortest-path directions, in half a byte for each agent and cell."""

    _free: Array  # uint32 [W / 32, H]
    _goals: Array  # int32 [N, 2]
    _table: Array  # uint32 [N, W / 32, H, 4]

    @classmethod
    def create(cls, walls: Array, goals: Array) -> "Directions":
        """Search `walls` [H, W] from each of `goals` [N, 2], a chunk of goals at a time."""
        free = bitmaps.pack(~walls)
        require_memory(f"the directions of {len(goals):,} agents", 16 * free.size * len(goals))
        chunks = -(-len(goals) // max(_WORDS_PER_CHUNK // free.size, 1))
        padded = jnp.pad(goals, ((0, -len(goals) % chunks), (0, 0))).reshape(chunks, -1, 2)
        table = lax.map(lambda chunk: _search(free, chunk), padded)
        return cls(free, goals, table.reshape(-1, *table.shape[2:])[: len(goals)])

    def retarget(self, goals: Array) -> "Directions":
        """For new `goals` [N, 2]. Only those that changed are searched from."""
        changed, inputs = ~same_cell(goals, self._goals), (self._free[None], goals)
        table = restart_where(changed, lambda x: _search(x[0], x[1][None])[0], inputs, self._table)
        return self.replace(_goals=goals, _table=table)

    def closer(self, positions: Array, agents: Array | None = None) -> Array:
        """int32 [...]: bit a - 1 is set if action a leads `agents` closer from `positions`.

        No bit is set on the goal, or where it is out of reach. By default, agent i is at row i.
        """
        agents = jnp.arange(len(self._goals)) if agents is None else agents
        rows, cols = positions[..., 0], positions[..., 1]
        return four_bits(self._table[agents, cols >> 5, rows, cols & 3], cols)


def _search(free: Array, goals: Array) -> Array:
    """uint32 [G, W / 32, H, 4], from breadth-first wavefronts."""
    words, rows = jnp.indices(free.shape, jnp.int32)
    goal_rows, goal_cols = (goals[:, axis, None, None] for axis in (0, 1))
    bit = jnp.uint32(1) << (goal_cols & 31).astype(jnp.uint32)
    origin = jnp.where((words == goal_cols >> 5) & (rows == goal_rows), bit, 0) & free

    def four_waves(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        waves = [carry[0]]
        for _ in range(4):
            waves.append(stored(jax.vmap(bitmaps.spread)(waves[-1]) & free))
        return waves[4], carry[1] | (waves[3] ^ waves[1]), (waves[4] ^ waves[3]).max() > 0

    start = origin, jnp.zeros_like(origin), jnp.bool_(True)
    reached, second_bit, _ = lax.while_loop(lambda carry: carry[2], four_waves, start)
    odd_first = (rows + goal_rows + goal_cols) & 1 == 1
    odd = jnp.where(odd_first, jnp.uint32(0x55555555), jnp.uint32(0xAAAAAAAA))
    ahead = zip(*map(jax.vmap(bitmaps.neighbours), (reached, second_bit)), strict=True)
    return interleave([reached & there & (second_bit ^ other ^ odd) for there, other in ahead])
