"""Beams that agents fire straight ahead."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.grid.actions import RIGHT, UP
from jaxsim.grid.planes import agent_at, lookup
from jaxsim.grid.turning import cells_ahead
from jaxsim.inputs.limits import MAX_SIDE
from jaxsim.inputs.values import as_count


class Beams(NamedTuple):
    """One step's beams, of length L. `occupancy(beams.cells, beams.lit, size)` is their plane.

    Attributes:
        cells: The cells ahead of each agent, the nearest first, as int32 [N, L, 2].
        lit: bool [N, L], true for the cells that its beam reaches. A wall is not lit.
        target: int32 [N]: whom each agent's beam strikes, or -1. Of several on a cell, the first.
        hit: bool [N], true for the agents on a cell that any beam strikes.
    """

    cells: Array
    lit: Array
    target: Array
    hit: Array


def beams(
    walls: Array, positions: Array, present: Array, headings: Array, firing: Array, length: int
) -> Beams:
    """Fire beams, each of which stops before a wall or the map's edge, or on the first agent.

    Args:
        walls: bool [H, W], true where a beam cannot pass.
        positions: The agents' cells, int32 [N, 2].
        present: bool [N]. The other agents neither fire nor are struck.
        headings: Integers [N] from 1 to 4.
        firing: bool [N]. All fire at once, so two agents can strike each other.
        length: The most cells L that a beam lights.

    Returns:
        The beams.
    """
    length, size = as_count("length", length, 1, MAX_SIDE), (walls.shape[0], walls.shape[1])
    present, firing = jnp.asarray(present, bool), jnp.asarray(firing, bool)
    firing &= (headings >= UP) & (headings <= RIGHT)
    along = jnp.arange(length, dtype=jnp.int32)
    cells = cells_ahead(positions, headings, along + 1)
    found = agent_at(positions, present, cells, size)
    ends = jnp.where(lookup(walls, cells, True), along, jnp.where(found >= 0, along + 1, length))
    lit = along < jnp.where(firing & present, ends.min(axis=1), 0)[:, None]
    target = jnp.where(lit, found, -1).max(axis=1)
    struck = positions + (cells[:, 0] - positions) * lit.sum(axis=1, dtype=jnp.int32)[:, None]
    return Beams(
        cells, lit, target, present & (agent_at(struck, target >= 0, positions, size) >= 0)
    )
