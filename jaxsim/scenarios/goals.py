"""Goals without end, for lifelong tasks."""

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, below, seed_of
from jaxsim.scenarios.placement import as_positions
from jaxsim.scenarios.regions import find_regions, restricted
from jaxsim.scenarios.scenario import Scenario
from jaxsim.xla.indexing import flat_cells, take


class GoalSequence(struct.PyTreeNode):
    """Each agent's goals: its own list, round and round, or else random cells within its reach."""

    _lists: Array  # int32 [G, 2]
    _offsets: Array  # int32 [N + 1]
    _cells: Array  # int32 [H * W], grouped by region. An agent never leaves its own:
    _first: Array  # int32 [N]
    _size: Array  # int32 [N]
    _width: int = struct.field(pytree_node=False)
    # bool [H, W] each, or None if every cell may be a goal. `_cells` then tells all of the walls.
    _goal_cells: Array | None = None
    _walls: Array | None = None

    @classmethod
    def create(cls, scenario: Scenario, goal_cells: Array | None = None) -> "GoalSequence":
        """Prepare the goals of an episode.

        Args:
            scenario: One scenario. Agents without a list of goals get random ones.
            goal_cells: bool [H, W], the cells on which random goals lie. By default, and for an
                agent that can reach fewer than two of them, they lie anywhere within its reach.

        Returns:
            The sequence, to keep in the state.
        """
        lists = scenario.goal_lists, scenario.goal_offsets
        reach = _reach(scenario.walls, scenario.starts, goal_cells)
        walls = None if goal_cells is None else scenario.walls
        return cls(*lists, *reach, scenario.walls.shape[1], goal_cells, walls)

    def with_walls(self, walls: Array, positions: Array) -> "GoalSequence":
        """Draw further goals on a changed map. This searches the map.

        Args:
            walls: bool [H, W].
            positions: The agents' cells, int32 [N, 2].

        Returns:
            The sequence, with the same lists.
        """
        cells, first, size = _reach(walls, positions, self._goal_cells)
        kept = None if self._goal_cells is None else walls
        return self.replace(_cells=cells, _first=first, _size=size, _walls=kept)

    def following(self, key: Array, num_reached: Array, positions: Array) -> Array:
        """Find each agent's next goal.

        Args:
            key: A JAX random key.
            num_reached: How many goals each agent has reached, int32 [N].
            positions: The agents' cells, int32 [N, 2], which a random goal avoids.

        Returns:
            The goals, int32 [N, 2].
        """
        drawn = as_positions(self._draw(key, flat_cells(positions, self._width)), self._width)
        if not len(self._lists):
            return drawn
        lengths = jnp.diff(self._offsets)
        listed = self._lists[self._offsets[:-1] + num_reached % jnp.maximum(lengths, 1)]
        return jnp.where(lengths[:, None] > 0, listed, drawn)

    def _draw(self, key: Array, here: Array) -> Array:
        """For each agent, a cell of its region other than `here` [N], if there is one."""
        seed, agents = seed_of(key, Stream.NEXT_GOAL), jnp.arange(len(here))

        def among(count: Array, counters: Array) -> Array:
            rank = below(seed, counters, jnp.maximum(count, 1))
            return take(self._cells, self._first + rank)

        drawn = among(self._size - 1, agents)
        # The region's last cell was left out of the draw, and stands in for the agent's own.
        last = take(self._cells, self._first + jnp.maximum(self._size - 1, 0))
        drawn = jnp.where(drawn == here, last, drawn)
        if self._goal_cells is not None:
            # An agent may stand on none of them, and can then be given any.
            anywhere = among(self._size, agents + len(here))
            drawn = jnp.where(anywhere == here, drawn, anywhere)
        return jnp.where(self._size > 1, drawn, here)


def _reach(walls: Array, positions: Array, goal_cells: Array | None) -> tuple[Array, Array, Array]:
    """The cells by region, and where each agent's region starts among them, and its size."""
    regions = find_regions(walls)
    if goal_cells is not None:
        # With one goal cell, an agent would score at every step by standing on it.
        too_few = restricted(regions, goal_cells).size.reshape(walls.shape) < 2
        regions = restricted(regions, goal_cells | too_few)
    return regions.cells, *regions.around(flat_cells(positions, walls.shape[1]))
