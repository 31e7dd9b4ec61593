"""A guide for agents that step freely and count their steps."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import highest_bit
from jaxsim.grid import Directions
from jaxsim.grid.actions import MOVES, UP, WAIT, goes_in
from jaxsim.scenarios.placement import as_positions
from jaxsim.search.costs import poses
from jaxsim.search.pibt.surroundings import Crowd, Surroundings


class BySteps(NamedTuple):
    """Half a byte for each agent and cell tells the way. `ByCosts` describes the methods."""

    directions: Directions

    def retarget(self, walls: Array, goals: Array) -> tuple["BySteps", Array]:
        return BySteps(self.directions.retarget(goals, walls)), ~self.directions._is_for(walls)

    def distances(self, now: Array) -> Array:
        def walk(walkers: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            cells, ways, steps = walkers
            cells += jnp.asarray(MOVES)[jnp.where(ways > 0, UP + highest_bit(ways), WAIT)]
            return cells, self.directions.closer(cells), steps + (ways > 0)

        cells = jnp.stack([poses.row_of(now), poses.col_of(now)], axis=1)
        start = cells, self.directions.closer(cells), jnp.zeros_like(now)
        return lax.while_loop(lambda walkers: walkers[1].any(), walk, start)[2]

    def closer(self, width: int, agents: Array, nodes: Array) -> Array:
        return self.directions.closer(as_positions(nodes, width), agents)

    def prepare(self, crowd: Crowd, now: Array) -> tuple[Crowd, None]:
        return crowd, None

    def carry_out(
        self, moves: Array, crowd: Crowd, around: Surroundings, now: Array, losses: None
    ) -> tuple["BySteps", Array, Array]:
        return self, moves, jnp.where(goes_in(around.wishes, moves), -1, moves > WAIT)
