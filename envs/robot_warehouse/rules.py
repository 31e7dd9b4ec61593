"""The rules of the robot warehouse, as functions of arrays.

Shelves differ only in whether they are requested, so they have no numbers here: a cell or a robot
holds `NOTHING`, a `SHELF` or a `REQUESTED` shelf.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import grid

from .floors import Floor

LOAD = len(grid.Drive)  # the action that loads or unloads
NOTHING, SHELF, REQUESTED = range(3)
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


class Stock(NamedTuple):
    """Where the shelves are. A loaded robot is never on a cell with a standing shelf."""

    shelves: Array  # uint8 [H, W]: those that stand
    loads: Array  # uint8 [N]: those that are carried

    def plane(self, positions: Array) -> Array:
        """uint8 [H, W]: all of them."""
        height, width = self.shelves.shape
        return self.shelves | grid.occupancy(positions, self.loads, (height, width))


def draw_requests(key: Array, num_shelves: int, count: int) -> Array:
    """int32 [count]: distinct numbers of shelves."""
    lots = grid.random_integers(key, jnp.arange(num_shelves), 2**30)
    return lax.top_k(lots, count)[1]


def first_shelves(floor: Floor, requests: Array) -> Array:
    """uint8 [H, W]: every shelf at home. A negative number among `requests` [Q] stands for none."""
    homes = jnp.asarray(floor.homes)[requests]
    wanted = grid.occupancy(homes, requests >= 0, floor.storage.shape)
    return jnp.where(wanted, REQUESTED, floor.storage * SHELF).astype(jnp.uint8)


def meets_a_shelf(stock: Stock, targets: Array) -> Array:
    """bool [N]: the loaded robots that want to drive into a standing shelf at `targets` [N, 2]."""
    return (stock.loads != NOTHING) & (grid.lookup(stock.shelves, targets) != NOTHING)


def load_or_unload(floor: Floor, stock: Stock, positions: Array, actions: Array) -> Stock:
    """Off the highways, a robot that takes the action exchanges what it holds with its cell."""
    acts = (actions == LOAD) & grid.lookup(jnp.asarray(floor.storage), positions)
    # Lifting gives a negative amount, which wraps around in uint8 and still adds up rightly.
    given = jnp.where(acts, stock.loads - grid.lookup(stock.shelves, positions), 0)
    return Stock(added(stock.shelves, positions, given), stock.loads - given)


def added(plane: Array, positions: Array, values: Array) -> Array:
    """`plane` [H, W] with `values` [N] added at `positions` [N, 2]."""
    cells = positions[:, 0] * plane.shape[1] + positions[:, 1]
    return plane.ravel().at[cells].add(values, **IN_BOUNDS).reshape(plane.shape)


class _Deliveries(NamedTuple):
    stock: Stock
    delivered: Array  # bool [N]
    goal: Array  # int32 []: the last goal that has had its turn, or -1


def deliver(key: Array, floor: Floor, stock: Stock, positions: Array) -> tuple[Stock, Array]:
    """The stock once each requested shelf on a goal has passed its request on, and who delivered.

    Goals take turns, since a request may pass to a shelf that was delivered at an earlier goal, or
    that is on a later one. Only goals with a delivery get a turn, so most steps have none.
    """
    numbers = np.full(floor.storage.shape, -1, np.int32)
    numbers[tuple(floor.goals.T)] = np.arange(len(floor.goals))
    goals = grid.lookup(jnp.asarray(numbers), positions)
    first = _Deliveries(stock, jnp.zeros(len(positions), bool), jnp.int32(-1))
    last = grid.only_if(_waiting(first, goals).any(), _in_turns, first, key, positions, goals)
    return last.stock, last.delivered


def _waiting(turn: _Deliveries, goals: Array) -> Array:
    """bool [N]: the robots whose turn is to come, given the number of the goal under each."""
    return (turn.stock.loads == REQUESTED) & (goals > turn.goal)


def _in_turns(first: _Deliveries, key: Array, positions: Array, goals: Array) -> _Deliveries:
    def one_delivery(turn: _Deliveries) -> _Deliveries:
        waiting = _waiting(turn, goals)
        goal = jnp.where(waiting, goals, goals.max()).min()
        robot = waiting & (goals == goal)
        stock = _with_another_request(key, turn.delivered.sum(), turn.stock, positions)
        stock = stock._replace(loads=jnp.where(robot, SHELF, stock.loads))
        return _Deliveries(stock, turn.delivered | robot, goal)

    return lax.while_loop(lambda turn: _waiting(turn, goals).any(), one_delivery, first)


def _with_another_request(key: Array, counter: Array, stock: Stock, positions: Array) -> Stock:
    """One of the shelves that are not requested, standing or carried, becomes so."""
    spare = stock.plane(positions) == SHELF
    # Finding the row first saves a running sum over the whole floor.
    in_rows = spare.sum(axis=1, dtype=jnp.int32)
    place = grid.random_integers(key, counter, in_rows.sum())
    above = jnp.cumsum(in_rows) <= place
    row = above.sum()
    col = (jnp.cumsum(spare[row]) <= place - (in_rows * above).sum()).sum()

    rows, cols = jnp.indices(spare.shape, sparse=True)
    stands = (rows == row) & (cols == col) & (stock.shelves == SHELF)
    carried = grid.same_cell(positions, jnp.stack([row, col])) & (stock.loads == SHELF)
    return Stock(
        jnp.where(stands, REQUESTED, stock.shelves), jnp.where(carried, REQUESTED, stock.loads)
    )


def require_spare_shelf(floor: Floor, num_requests: Any) -> None:
    """A delivery passes its request to a shelf that has none, so there must be one."""
    most = floor.storage.sum() - 1
    if most < 0:
        raise ValueError("the floor has no shelves")
    is_whole = isinstance(num_requests, int | np.integer) and not isinstance(num_requests, bool)
    if not is_whole or not 0 <= num_requests <= most:
        raise ValueError(
            f"the floor has {most + 1:,} shelves and one must be left to request next, so "
            f"num_requests must be a whole number from 0 to {most:,}, got {num_requests!r:.60}"
        )


def misnumbered(floor: Floor, requests: Any) -> str | None:
    """What is wrong with a scenario's `requests`, on the host."""
    count = int(floor.storage.sum())
    if requests.ndim != 1 or not np.isin(requests, np.arange(-1, count)).all():
        return f"must list shelves by their numbers, from 0 to {count - 1}, or -1 for none"
    numbers, times = np.unique(requests[requests >= 0], return_counts=True)
    if (times > 1).any():
        return f"has shelf {numbers[times.argmax()]} more than once"
    return "must leave one shelf to request next" if len(numbers) == count else None
