"""Values that agents leave on cells and read back, such as who holds a cell and who claims it."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
from jax import Array

from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import scatter, take
from jaxsim.xla.platforms import by_platform

T = TypeVar("T")

# What an untouched cell reads as, for each way of merging the values on one cell.
BLANK = {"min": INT32_MAX, "add": 0}
# Up to this many agents, comparing their cells is faster than clearing a table of the map.
_MOST_ON_ACCELERATOR = 64
_CELLS_PER_PAIR = 4


class _Table(NamedTuple):
    how: str
    values: Array  # int32 [cells]

    @classmethod
    def blank(cls, how: str, num_cells: int) -> "_Table":
        return cls(how, jnp.full(num_cells, BLANK[how], jnp.int32))

    def put(self, cells: Array, values: Array) -> "_Table":
        return self._replace(values=scatter(self.values, self.how, cells, values))

    def at(self, cells: Array) -> Array:
        return take(self.values, cells)

    def outdone(self) -> "_Table":
        """For values that will win over all earlier ones, on every cell that is read."""
        return self


class _Notes(NamedTuple):
    """A board that stores nothing: a read compares its cell with that of everything put."""

    how: str
    notes: tuple[tuple[Array, Array], ...]  # cells [N] and values [N]

    @classmethod
    def blank(cls, how: str, num_cells: int) -> "_Notes":
        return cls(how, ())

    def put(self, cells: Array, values: Array) -> "_Notes":
        return self._replace(notes=(*self.notes, (cells, values.astype(jnp.int32))))

    def at(self, cells: Array) -> Array:
        merge = jnp.minimum if self.how == "min" else jnp.add
        found = [jnp.where(at == cells[:, None], put, BLANK[self.how]) for at, put in self.notes]
        return merge.reduce(functools.reduce(merge, found), axis=1, dtype=jnp.int32)

    def outdone(self) -> "_Notes":
        return self._replace(notes=())


class _CpuNotes(_Notes):
    """The same for a CPU, with a loop along the readers for each note."""

    def put(self, cells: Array, values: Array) -> "_Notes":
        return super().put(stored(cells), stored(values.astype(jnp.int32)))

    def at(self, cells: Array) -> Array:
        merge, cells = jnp.minimum if self.how == "min" else jnp.add, stored(cells)
        found = (
            jnp.where(at[:, None] == cells, put[:, None], BLANK[self.how]) for at, put in self.notes
        )
        return stored(merge.reduce(functools.reduce(merge, found), axis=0, dtype=jnp.int32))


Board = _Table | _Notes


def is_sparse(num_pairs: int, num_cells: int) -> bool:
    """Whether a CPU compares so many pairs of cells sooner than it clears a table of the map."""
    return _CELLS_PER_PAIR * num_pairs <= num_cells


def with_board(
    function: Callable[..., T], how: str, *args: Any, num_cells: int, num_agents: int
) -> T:
    """`function(board, *args)`, which can `put` int32 values [N] on cells [N] and read them."""

    def using(kind: type[Board]) -> Callable[..., T]:
        return lambda *args: function(kind.blank(how, num_cells), *args)

    cpu: type[Board] = _CpuNotes if is_sparse(num_agents**2, num_cells) else _Table
    accelerator = _Notes if num_agents <= _MOST_ON_ACCELERATOR else cpu
    return by_platform(*args, cpu=using(cpu), accelerator=using(accelerator))
