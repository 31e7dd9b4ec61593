"""The plain arrays that a state's derived tables are made from.

A table's layout is private and tuned for speed, so a checkpoint holds its source instead. The
source is read back out of the table itself, which works wherever and however a task made it.

The names, shapes and meanings of the sources' arrays are part of the checkpoint format. If a table
changes its layout, only `of` and `batch_shape_of` follow it. Static fields are never stored.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax

from jaxsim.bits.bitmaps import unpack
from jaxsim.grid import Directions, Outcome, Terrain, WindowTable, occupancy
from jaxsim.scenarios import GoalSequence, Scenario


class Source(struct.PyTreeNode):
    """Shapes are those of one table. In a batch, every array has the same leading axes."""

    @staticmethod
    def batch_shape_of(table: Any) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """Every source begins with a plane [H, W]."""
        return tuple(jax.tree.leaves(self)[0].shape[:-2])

    @classmethod
    def of(cls, table: Any) -> Self:
        """The source of one table."""
        raise NotImplementedError

    def build(self) -> Any:
        """One table, which behaves exactly as the one that this was taken from."""
        raise NotImplementedError

    def originals(self) -> Iterator[Self]:
        """What the table may have been made from, if storing it has added padding."""
        yield self


class TerrainSource(Source):
    obstacles: Array  # bool [H, W]; padding is an obstacle
    size: Array  # int32 [2]
    moves: tuple[tuple[int, int], ...] = struct.field(pytree_node=False)

    @staticmethod
    def batch_shape_of(table: Terrain) -> tuple[int, ...]:
        return table.size.shape[:-1]

    @classmethod
    def of(cls, table: Terrain) -> Self:
        moves, (height, width) = table._moves, table._open.shape
        cells = jnp.indices((height, width), jnp.int32).reshape(2, -1).T
        inside = (cells < table.size).all(axis=1)

        def obstacles_met_by(action: Array) -> Array:
            actions = jnp.full(len(cells), action)
            _, outcome = table.move(cells, actions, inside, "none")
            aimed, _ = table.aim(cells, actions)
            return occupancy(aimed, outcome == Outcome.WALL, (height, width))

        # Waiting on each cell finds every obstacle, but a task's own terrain may have no wait.
        probes = [moves.index((0, 0))] if (0, 0) in moves else list(range(len(moves)))
        met = lax.map(obstacles_met_by, jnp.array(probes, jnp.int32)).any(axis=0)
        return cls(met | ~inside.reshape(height, width), table.size, moves)

    def build(self) -> Terrain:
        return Terrain.create(self.obstacles, np.array(self.moves), self.size)


class WindowSource(Source):
    plane: Array  # bool [H, W]
    outside: Array  # bool []: what cells off the map read as
    radius: int = struct.field(pytree_node=False)

    @staticmethod
    def batch_shape_of(table: WindowTable) -> tuple[int, ...]:
        return table._table.shape[:-1]

    @classmethod
    def of(cls, table: WindowTable) -> Self:
        (height, width), radius = table._strips.map_shape, table._strips.radius
        plane = table._padded[radius : radius + height, radius : radius + width] == 1
        return cls(plane, (table._padded[0, 0] == 1) & (radius > 0), radius)

    def build(self) -> Any:
        create = functools.partial(WindowTable.create, self.plane, self.radius)
        return lax.cond(self.outside, lambda: create(outside=True), lambda: create(outside=False))


class DirectionsSource(Source):
    walls: Array  # bool [H, W], with W padded by walls to a multiple of 32
    goals: Array  # int32 [N, 2]

    @staticmethod
    def batch_shape_of(table: Directions) -> tuple[int, ...]:
        return table._goals.shape[:-2]

    @classmethod
    def of(cls, table: Directions) -> Self:
        return cls(~unpack(table._free, 32 * len(table._free)), table._goals)

    def build(self) -> Directions:
        return Directions.create(self.walls, self.goals)

    def originals(self) -> Iterator[Self]:
        padded = self.walls.shape[-1]
        for width in range(padded, padded - 32, -1):
            yield self.replace(walls=self.walls[..., :width])


class GoalSource(Source):
    walls: Array  # bool [H, W]: the cells that are no agent's to draw
    starts: Array  # int32 [N, 2]: a cell of each agent's region, or a wall if it has none
    goal_lists: Array  # int32 [G, 2], as in a scenario
    goal_offsets: Array  # int32 [N + 1]
    goal_cells: Array | None  # bool [H, W]. With it, `walls` are the map's own.

    @staticmethod
    def batch_shape_of(table: GoalSequence) -> tuple[int, ...]:
        return table._offsets.shape[:-1]

    @classmethod
    def of(cls, table: GoalSequence) -> Self:
        cells, first, size = table._cells, table._first, table._size
        # Each agent's region is a run of `cells`. A running sum counts the runs over each slot.
        edges = jnp.zeros(len(cells) + 1, jnp.int32).at[first].add(1).at[first + size].add(-1)
        free = jnp.zeros(len(cells), bool).at[cells].max(jnp.cumsum(edges)[:-1] > 0)
        free = free if table._walls is None else ~table._walls.ravel()
        starts = jnp.where(size > 0, cells[first], jnp.argmin(free)).astype(jnp.int32)
        positions = jnp.stack(jnp.divmod(starts, table._width), axis=-1)
        walls = ~free.reshape(-1, table._width)
        return cls(walls, positions, table._lists, table._offsets, table._goal_cells)

    def build(self) -> GoalSequence:
        scenario = Scenario.create(walls=self.walls, starts=self.starts)
        lists = {"goal_lists": self.goal_lists, "goal_offsets": self.goal_offsets}
        return GoalSequence.create(scenario.replace(**lists), self.goal_cells)


_SOURCES: dict[type, type[Source]] = {
    Terrain: TerrainSource,
    WindowTable: WindowSource,
    Directions: DirectionsSource,
    GoalSequence: GoalSource,
}


def is_source(node: Any) -> bool:
    return isinstance(node, Source)


def tables_to_sources(tree: Any) -> Any:
    """`tree`, with a source in place of each table or batch of tables."""

    def is_table(node: Any) -> bool:
        return type(node) in _SOURCES

    def convert(node: Any) -> Any:
        return _source_of(node) if is_table(node) else node

    return jax.tree.map(convert, tree, is_leaf=is_table)


def sources_to_tables(tree: Any, template: Any) -> Any:
    """The inverse of `tables_to_sources`. Tables get the layout that they have in `template`."""

    def convert(node: Any, like: Any) -> Any:
        return _table_like(like, node) if is_source(node) else node

    return jax.tree.map(convert, tree, template, is_leaf=is_source)


def _table_like(like: Any, source: Source) -> Any:
    """A static field may follow from the map's width, or from an option that the task passed."""
    layout: Any = jax.tree.structure(like)
    fitting = []
    for original in source.originals():
        table = jax.eval_shape(_table_of, original)
        if _shapes(table) == _shapes(like):
            if layout == jax.tree.structure(table):
                return _table_of(original)
            fitting.append(original)
    if not fitting:
        raise ValueError(f"its {type(like).__name__} cannot be rebuilt in the shape that is needed")
    return jax.tree.unflatten(layout, jax.tree.leaves(_table_of(fitting[0])))


def _shapes(table: Any) -> list[tuple[tuple[int, ...], Any]]:
    return [(leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(table)]


@jax.jit
def _source_of(table: Any) -> Any:
    kind = _SOURCES[type(table)]
    return _for_each(kind.of, len(kind.batch_shape_of(table)), table)


@jax.jit
def _table_of(source: Source) -> Any:
    return _for_each(type(source).build, len(source.batch_shape), source)


def _for_each(function: Callable[[Any], Any], num_axes: int, batch: Any) -> Any:
    """One world at a time, so that this needs little memory beside the training's."""
    if num_axes == 0:
        return function(batch)
    return lax.map(functools.partial(_for_each, function, num_axes - 1), batch)
