"""Starts and goals on chosen cells, such as a warehouse's docks and stations."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, below, permute, seed_of
from jaxsim.inputs.values import OptionError, as_array, is_traced
from jaxsim.scenarios.placement import as_positions
from jaxsim.scenarios.regions import Regions, find_regions, one_region, restricted
from jaxsim.scenarios.scenario import Scenario
from jaxsim.xla.indexing import take


class Zones(struct.PyTreeNode):
    """A map, with the cells on which agents may start and those on which goals may lie."""

    _walls: Array  # bool [H, W]
    _starts: Regions  # as if they were one region
    _goals: Regions

    @classmethod
    def create(
        cls, walls: Array, start_cells: Any = None, goal_cells: Any = None, least_goals: int = 1
    ) -> "Zones":
        """Search a map for the start cells from which goal cells can be reached.

        Args:
            walls: bool [H, W].
            start_cells: bool [H, W]. Walls among them do not count. By default, every cell.
            goal_cells: The same, for goals.
            least_goals: How many goal cells must be within reach of a start. One of them must be
                another cell than the start.

        Returns:
            The zones.
        """
        starts, goals = (~walls if each is None else each for each in (start_cells, goal_cells))
        return cls(walls, *_find_zones(walls, starts, goals, least_goals))

    @staticmethod
    def as_cells(name: str, value: Any, size: tuple[int, int]) -> Array:
        """Check a user's choice of cells, unless it is traced, and convert it.

        Args:
            name: The option, for messages.
            value: Zeros and ones, or bools.
            size: The map's `(height, width)`.

        Returns:
            bool [H, W].

        Raises:
            ValueError: It has another shape or other values, or marks no cell.
        """
        cells = as_array(name, value)
        if cells.shape != size:
            message = f"{name} must be bool [H, W] like the map, {size}, got shape {cells.shape}"
            raise OptionError(message, name)
        if not is_traced(cells) and not np.isin(cells, (0, 1)).all():
            raise OptionError(f"{name} must hold only 0 and 1, or false and true", name)
        if not is_traced(cells) and not cells.any():
            raise OptionError(f"{name} marks no cell", name)
        return jnp.array(cells, bool)

    def require_room(self, count: int, distinct_goals: bool) -> None:
        """Check that every draw places all agents. Traced zones are taken on trust.

        Args:
            count: The number of agents.
            distinct_goals: Whether each needs a goal cell to itself.

        Raises:
            ValueError: There are too few start cells or goal cells.
        """
        if is_traced(self):
            return
        starts, goals = jax.device_get((self._starts, self._goals))
        if starts.count < count:
            raise OptionError(
                f"cannot place {count:,} agents: only {int(starts.count):,} of the start_cells are "
                "free and within reach of enough goal_cells, "
                f"of which {int(goals.count):,} can be walked to",
                "num_agents" if starts.count else "goal_cells",
            )
        cells = starts.cells[: starts.count]
        _, firsts, sizes = np.unique(goals.first[cells], return_index=True, return_counts=True)
        for cell, most in zip(cells[firsts], np.minimum(sizes, count), strict=True):
            if distinct_goals and goals.size[cell] < most:
                raise OptionError(
                    f"every agent needs a goal of its own, but {most:,} can start in the region of "
                    f"{divmod(int(cell), self._walls.shape[1])}, which has only "
                    f"{goals.size[cell]:,} goal_cells",
                    "goal_cells",
                )

    def draw(self, key: Array, count: int, distinct_goals: bool) -> Scenario:
        """Draw distinct starts, and for each a goal that is elsewhere but within reach.

        Agents share a goal only in a region that has fewer goal cells than agents.

        Args:
            key: A JAX random key.
            count: The number of agents.
            distinct_goals: Whether an agent that would have to share a goal is left out.

        Returns:
            A scenario, in which the slots that did not fit are unused.
        """
        slots, total = jnp.arange(count, dtype=jnp.int32), jnp.maximum(self._starts.count, 1)
        drawn = permute(seed_of(key, Stream.STARTS), jnp.minimum(slots, total - 1), total)
        starts, used = take(self._starts.cells, drawn), slots < self._starts.count

        # Each region's agents, side by side, take its goal cells in a random order.
        regions = jnp.where(used, take(self._goals.first, starts), self._walls.size)
        order = regions.argsort()
        regions, here = regions[order], starts[order]
        ranks = slots - jnp.searchsorted(regions, regions).astype(jnp.int32)
        goals = self._goal_in_turn(key, here, ranks)
        for parity in (0, 1):
            goals = _traded(goals, here, regions, ((slots + parity) ^ 1) - parity)
        # Who still has its own cell is alone in its region, or must share a goal in any case.
        goals = jnp.where(goals == here, self._goal_in_turn(key, here, ranks + 1), goals)

        back = order.argsort()
        if distinct_goals:
            used &= ranks[back] < take(self._goals.size, starts)
        starts, goals = (as_positions(c, self._walls.shape[1]) for c in (starts, goals[back]))
        return Scenario.create(walls=self._walls, starts=starts, goals=goals).replace(used=used)

    def _goal_in_turn(self, key: Array, cells: Array, turns: Array) -> Array:
        """int32 [N]: the goal cell of each turn, in the regions of `cells` [N]. Turns wrap."""
        first, size = self._goals.around(cells)
        size = jnp.maximum(size, 1)
        turns = (turns + below(seed_of(key, Stream.GOAL_SHIFT), first, size)) % size
        return take(
            self._goals.cells, first + permute(seed_of(key, Stream.GOAL_ORDER), turns, size)
        )


@jax.jit
def _find_zones(
    walls: Array, start_cells: Array, goal_cells: Array, least_goals: int
) -> tuple[Regions, Regions]:
    goals = restricted(find_regions(walls), goal_cells)
    in_reach = goals.size.reshape(walls.shape)
    return one_region(start_cells & (in_reach >= least_goals) & (in_reach > goal_cells)), goals


def _traded(goals: Array, starts: Array, regions: Array, partners: Array) -> Array:
    """`goals` [N], swapped between `partners` [N] of one region if either starts on its own."""
    partners = jnp.clip(partners, 0, len(goals) - 1)
    on_goal = goals == starts
    trades = (on_goal | on_goal[partners]) & (regions == regions[partners])
    return jnp.where(trades, goals[partners], goals)
