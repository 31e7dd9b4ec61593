"""The least cost from everywhere to a goal, for agents that step freely and robots that turn.

A field is [K, H, W], with a layer for each heading of a robot that turns, or else one layer.
"""

import functools
import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax

from jaxsim.grid import same_cell
from jaxsim.grid.actions import DOWN, LEFT, NUM_DIRECTIONS, RIGHT, UP, WAIT
from jaxsim.runtime.memory import require_memory
from jaxsim.search.costs.poses import col_of, layer_of, pack, row_of
from jaxsim.search.costs.tolls import FAR
from jaxsim.xla.fences import stage
from jaxsim.xla.groups import map_in_groups
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.restart import restart_where

_SAMPLED_GOALS = 128
_MOST_WIDE_BYTES = 2**30
_AGENTS_PER_COPY = 100  # a step copies a field for one in so many, and searches for the rest
WORKING_BYTES = 64  # for each cell, while one goal is searched


class _Lines(NamedTuple):
    """The tolls along one axis, each [lines, cells of a line]."""

    backward: Array  # to the line before
    onward: Array  # to the line after
    turn: Array  # what it costs to turn onto this axis


def cheapest(tolls: Array, goal: Array, endings: Array) -> Array:
    """int32 [K, H, W]: the field of `goal` [2], with `FAR` where it is out of reach.

    `endings` [K] are the costs of arriving with each heading.

    Each round sweeps up, down, left and right, a whole line at a time. So it takes a round for
    every two bends of a path, however long the path is.
    """
    turn = tolls[WAIT] if len(endings) > 1 else jnp.zeros_like(tolls[WAIT])
    upright, level = (
        _Lines(tolls[UP], tolls[DOWN], turn),
        _Lines(tolls[LEFT].T, tolls[RIGHT].T, turn.T),
    )
    rows, cols = jnp.indices(turn.shape, sparse=True)
    at_goal = (rows == goal[0]) & (cols == goal[1])
    up, down, left, right = (
        jnp.where(at_goal, ending, FAR) for ending in jnp.broadcast_to(endings, NUM_DIRECTIONS)
    )
    # The costs when facing up and down, [H, W], and when facing left and right, [W, H].
    start: tuple[Array, ...] = up, down, left.T, right.T

    def one_round(last: tuple[Array, ...]) -> tuple[tuple[Array, ...], Array]:
        up, down = _sweep(upright, start[:2], jnp.minimum(*last[2:]).T)
        left, right = _sweep(level, start[2:], jnp.minimum(up, down).T)
        return (up, down, left, right), ((left != last[2]) | (right != last[3])).any()

    up, down, left, right = settle(one_round, start, Pace())
    turns = len(endings) > 1
    return jnp.stack([up, down, left.T, right.T]) if turns else jnp.minimum(left, right).T[None]


def _sweep(lines: _Lines, ends: tuple[Array, ...], across: Array) -> tuple[Array, Array]:
    """The costs when facing backward and onward: go on, or end, or turn to face `across`."""

    def one_line(before: Array, line: tuple[Array, Array]) -> tuple[Array, Array]:
        otherwise, toll = line
        here = jnp.minimum(otherwise, before + toll)
        return here, here

    def relax(tolls: Array, end: Array, reverse: bool) -> Array:
        otherwise, outside = jnp.minimum(end, across + lines.turn), jnp.full_like(end[0], FAR)
        return lax.scan(one_line, outside, (otherwise, tolls), reverse=reverse)[1]

    return relax(lines.backward, ends[0], False), relax(lines.onward, ends[1], True)


def no_endings(turns: bool) -> Array:
    """int32 [K]: any heading is as good at the goal."""
    return jnp.zeros(NUM_DIRECTIONS if turns else 1, jnp.int32)


def _onward_endings(tolls: Array, goals: Array, counted: Array) -> Array:
    """int32 [4, H, W]: what each heading at a goal loses on the next trip, to one like `goals`."""

    def add(total: Array, sample: tuple[Array, Array]) -> tuple[Array, None]:
        field = cheapest(tolls, sample[0], no_endings(turns=True))
        return total + sample[1] * (field - field.min(axis=0)), None

    total, _ = lax.scan(add, jnp.zeros_like(tolls[UP:]), (goals, counted))
    return total // jnp.maximum(counted.sum(dtype=jnp.int32), 1)


class Fields(struct.PyTreeNode):
    """Each agent's field.

    A table of more than a GiB may keep each cost in 16 bits, as a remainder. Planners compare only
    cells near each other, and `difference` is exact while those differ by less than 2^15. That
    holds if the tolls are mild: all are small, and no move is forbidden.
    """

    tolls: Array  # int32 [5, H, W]
    endings: Array  # int32 [K, H, W]: the cost of arriving with each heading, were the goal there
    goals: Array  # int32 [N, 2]
    table: Array  # int32 or uint16 [N, K, H, W]

    @classmethod
    def create(
        cls, tolls: Array, goals: Array, turns: bool, is_mild: bool, going_on: Array | None = None
    ) -> "Fields":
        """Robots that are `going_on` [N] to further goals prefer to arrive facing toward them."""
        shape = len(no_endings(turns)), *tolls[WAIT].shape
        entries = len(goals) * math.prod(shape)
        dtype = jnp.dtype(jnp.uint16 if is_mild and 4 * entries > _MOST_WIDE_BYTES else jnp.int32)
        require_memory(f"the distances of {len(goals):,} agents", entries * dtype.itemsize)
        endings = jnp.zeros(shape, jnp.int32)
        if turns and going_on is not None:
            endings = _onward_endings(tolls, goals[:_SAMPLED_GOALS], going_on[:_SAMPLED_GOALS])
        search, working = functools.partial(_entries, dtype), WORKING_BYTES * tolls[WAIT].size
        return cls(tolls, endings, goals, map_in_groups(search, (tolls, endings), goals, working))

    @property
    def turns(self) -> bool:
        return self.table.shape[1] > 1

    def retarget(self, tolls: Array, goals: Array) -> "Fields":
        """Only what has changed costs a search."""
        moved, is_stale = ~same_cell(goals, self.goals), (tolls != self.tolls).any()
        table, inputs = self.table, ((tolls[None], self.endings[None]), goals)
        if 4 * table.size > _MOST_WIDE_BYTES:
            table, moved = self._with_copies(goals, moved)
        search = functools.partial(_entries, table.dtype)
        table = restart_where(moved | is_stale, lambda given: search(*given), inputs, table)
        return Fields(tolls, self.endings, goals, table)

    def _with_copies(self, goals: Array, moved: Array) -> tuple[Array, Array]:
        """The table, and who still lacks a field. A large fleet's robots share their stations."""
        count, (rows, cols) = len(goals), self.goals.T
        owners = jnp.full(self.table.shape[2:], -1).at[rows, cols].max(jnp.arange(count))
        donors = owners[goals[:, 0], goals[:, 1]]
        can_copy = moved & (donors >= 0) & same_cell(goals, self.goals[donors])
        (takers,) = jnp.nonzero(can_copy, size=-(-count // _AGENTS_PER_COPY), fill_value=count)
        copies = stage(self.table[donors[takers]])
        return self.table.at[takers].set(copies, mode="drop"), moved.at[takers].set(
            False, mode="drop"
        )

    def goal_of(self, agents: Array) -> Array:
        """Poses."""
        return jnp.asarray(pack(self.goals[agents, 0], self.goals[agents, 1]))

    def distances(self, poses: Array) -> Array:
        """int32 [N]: each agent's entry at its pose, or 0 if its goal is out of reach."""
        entries = self.at(jnp.arange(len(poses)), poses)
        return jnp.where(is_lost(entries), 0, entries.astype(jnp.int32))

    def at(self, agents: Array, poses: Array) -> Array:
        """The table's entries. A pose off the map gives some entry."""
        entries = self.table.at[agents, layer_of(poses), row_of(poses), col_of(poses)]
        return entries.get(mode="clip", wrap_negative_indices=False)


def _entries(dtype: jnp.dtype, shared: tuple[Array, Array], goal: Array) -> Array:
    """One goal's part of a table. The highest value of `dtype` stands for out of reach."""
    tolls, endings = shared
    field, highest = cheapest(tolls, goal, endings[:, goal[0], goal[1]]), np.iinfo(dtype).max
    return jnp.where(field < FAR, field % highest, highest).astype(dtype)


def is_lost(entries: Array) -> Array:
    """bool: whether the goal is out of reach."""
    return jnp.equal(entries, entries.dtype.type(np.iinfo(entries.dtype).max))


def difference(entries: Array, base: Array) -> Array:
    """int32: how much more `entries` cost than `base`.

    It is `FAR` where they are out of reach, unless `base` is too: then no place is better.
    """
    highest = np.iinfo(entries.dtype).max
    more = entries.astype(jnp.int32) - base.astype(jnp.int32)
    if entries.dtype == jnp.uint16:
        more += jnp.where(more > highest // 2, -highest, 0)
        more += jnp.where(more < -(highest // 2), highest, 0)
    return jnp.where(is_lost(base), 0, jnp.where(is_lost(entries), FAR, more))
