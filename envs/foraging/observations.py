"""What foraging agents see, in the forms that lbforaging has."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim import grid

MISSING = np.array([-1, -1, 0], np.float32)


class Things(NamedTuple):
    """K agents, or K items of food."""

    cells: Array  # int32 [K, 2]
    levels: Array  # int32 [K]
    shown: Array  # bool [K]

    def triples(self) -> Array:
        """float32 [K, 3]: row, column and level, or `MISSING`."""
        triples = jnp.column_stack([self.cells, self.levels]).astype(jnp.float32)
        return jnp.where(self.shown[:, None], triples, MISSING)

    def packed(self) -> Array:
        """float32 [3K]: the triples that are shown, in order, and then the missing ones."""
        places = jnp.where(self.shown, jnp.cumsum(self.shown) - 1, len(self.shown))
        blank = jnp.broadcast_to(MISSING, (len(places), 3))
        return blank.at[places].set(self.triples(), mode="drop").ravel()

    def between(self, first: Array, last: Array) -> "Things":
        """Those in the rectangle from cell `first` to cell `last`, with `first` as the origin."""
        inside = ((self.cells >= first) & (self.cells <= last)).all(axis=-1)
        return Things(self.cells - first, self.levels, self.shown & inside)

    def plane(self, size: tuple[int, int]) -> Array:
        """uint8 [H, W]: the highest level on each cell."""
        levels = jnp.where(self.shown, self.levels, 0)
        return grid.occupancy(self.cells, levels.astype(jnp.uint8), size)


def full_vectors(agents: Things, food: Things) -> Array:
    """float32 [N, 3(F + N)]: the triples of the food that is left, the agent, and the others."""
    own, left = agents.triples(), food.packed()
    line = own.ravel()
    earlier = jnp.arange(len(line) - 3) < 3 * jnp.arange(len(own))[:, None]
    others = jnp.where(earlier, line[:-3], line[3:])
    vectors = jnp.hstack([jnp.broadcast_to(left, (len(own), len(left))), own, others])
    return jnp.where(agents.shown[:, None], vectors, 0)


def partial_vectors(agents: Things, food: Things, radius: int) -> Array:
    """As `full_vectors`, of what is in each agent's view, from that view's top left corner."""

    def vector(index: Array, cell: Array) -> Array:
        corner = jnp.maximum(cell - radius, 0)
        # Where the map's edge cuts the view short, lbforaging makes up for it in agents only.
        seen = agents.between(corner, corner + 2 * radius)
        others = seen._replace(shown=seen.shown & (jnp.arange(len(seen.shown)) != index))
        near = food.between(corner, cell + radius)
        return jnp.concatenate([near.packed(), seen.triples()[index], others.packed()[:-3]])

    vectors = jax.vmap(vector)(jnp.arange(len(agents.cells)), agents.cells)
    return jnp.where(agents.shown[:, None], vectors, 0)


def grids(agents: Things, food: Things, walls: Array, view: grid.View) -> Array:
    """float32 [N, 3, 2r+1, 2r+1]: the levels of agents, those of food, and the free cells."""
    size = walls.shape[0], walls.shape[1]
    # Of the agents on one cell, lbforaging shows the last.
    numbers = jnp.arange(1, len(agents.cells) + 1, dtype=jnp.int32) * agents.shown
    on_top = grid.lookup(grid.occupancy(agents.cells, numbers, size), agents.cells) == numbers
    planes = [agents._replace(shown=agents.shown & on_top).plane(size), food.plane(size)]
    planes.append(~walls & (planes[0] == 0) & (planes[1] == 0))
    return view.read(list(map(grid.Layer, planes)), agents.cells, agents.shown, dtype=jnp.float32)
