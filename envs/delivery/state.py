"""What Delivery-v0 keeps of an episode, and its bookkeeping."""

import enum
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim import State, grid

from .orders import NO_ORDER, Orders
from .timetable import Outside


class Event(enum.IntEnum):
    NOTHING = -1
    ASSIGNED = 0
    PICKED_UP = 1
    STOPPED = 2
    DELIVERED = 3


EVENT_NAMES = "got an order", "picked up", "made a stop", "delivered"


class Totals(NamedTuple):
    """Counts since the reset. The first three are of orders."""

    entered: Array
    finished: Array
    lost: Array
    # uint32 [4, 2]: the high and low words of the steps that orders have waited in the pool, that
    # finished orders took, that robots were idle, and that orders were queued outside it or lost
    steps: Array

    def adding(self, steps: Array) -> "Totals":
        """With `steps` [4] more."""
        high, low = self.steps.T
        more = low + steps.astype(jnp.uint32)
        return self._replace(steps=jnp.stack([high + (more < low), more], axis=1))


class DeliveryState(State):
    """The state of Delivery-v0.

    Attributes:
        orders: The pool, as `Orders`.
        assigned: int32 [N]: each robot's place in the pool, or -1 if it is idle.
        goals: int32 [N, 2]: the next stop of each robot's order. An idle robot's means nothing.
        idle_since: int32 [N]: the time at which each robot last had an order, or 0.
        headings: As in Fleet-v0, int32 [N], or None without `turning`.
        on_floor: bool [N]: the robots that can reach the orders' cells.
        has_news: Whether the pool or the walls have changed since `assign_orders` was called.
        events: int32 [N]: each robot's first event in the last step, as in the scene.
        totals: What the metrics are made from.
        outside: With `order_times`, the numbers of orders that are `queued` outside the pool and
            that are `unreleased`. Otherwise None.
        seed: uint32 [2]: the words of the key from which orders and their arrivals are drawn.
        tallies: What orders are drawn from, or None if they are listed.
        directions: The ways to the goals with `observation="guided"`, or else None.
    """

    orders: Orders
    assigned: Array
    goals: Array
    idle_since: Array
    headings: Array | None
    on_floor: Array
    has_news: Array
    events: Array
    totals: Totals
    outside: Outside | None
    seed: Array
    tallies: Array | None
    directions: grid.Directions | None

    @property
    def busy(self) -> Array:
        """bool [N]: the robots that have an order."""
        return self.assigned != NO_ORDER

    @property
    def carrying(self) -> Array:
        """bool [N]: those that have reached its first stop, and so must finish it."""
        return self.busy & (jnp.take_along_axis(self.orders.visited, self.assigned, -1) > 0)

    @property
    def free(self) -> Array:
        """bool [N]: the robots that may be given an order, or another one."""
        return self.present & self.on_floor & ~self.carrying


def visit_stops(state: DeliveryState) -> DeliveryState:
    """Count the step that the robots have just made, and each one's stop if it stands there."""
    orders, places, totals = state.orders, state.assigned, state.totals
    arrived = state.busy & state.active & grid.same_cell(state.positions, state.goals)
    visited = orders.visited[places] + 1
    finished = arrived & (visited == orders.lengths[places])
    event = jnp.where(visited == 1, Event.PICKED_UP, Event.STOPPED)
    event = jnp.select([finished, arrived], [Event.DELIVERED, event], Event.NOTHING)
    counts = orders.visited.at[places].add(arrived.astype(jnp.int32))
    ages = jnp.where(finished, state.time - orders.times[places], 0)
    waiting = orders.waiting.sum(dtype=jnp.int32)
    steps = jnp.stack([waiting, state.total(ages), state.total(~state.busy), _kept_out(state)])
    return state.replace(
        orders=orders.replace(
            visited=counts, lengths=jnp.where(counts == orders.lengths, 0, orders.lengths)
        ),
        assigned=jnp.where(finished, NO_ORDER, places),
        idle_since=jnp.where(state.busy, state.time, state.idle_since),
        has_news=state.has_news | finished.any(),
        events=event.astype(jnp.int32),
        totals=totals._replace(finished=totals.finished + state.total(finished)).adding(steps),
    )


def _kept_out(state: DeliveryState) -> Array:
    """The orders that found the pool full, and are not in it. Only those with times can queue."""
    return state.totals.lost if state.outside is None else state.outside.queued


def unfinished(state: DeliveryState, outside: Outside) -> Array:
    return state.totals.entered + outside.queued + outside.unreleased - state.totals.finished


def counts_of(state: DeliveryState) -> dict[str, Array]:
    arrived = state.totals.entered + _kept_out(state)
    return {"wait": arrived, "service_time": state.totals.finished, "served": arrived}


def metrics_of(state: DeliveryState) -> dict[str, Array]:
    totals, steps = state.totals, jnp.maximum(state.time, 1)
    high, low = totals.steps.T.astype(jnp.float32)
    waiting, serving, idle, kept_out = high * 2.0**32 + low
    # A lost order waits for ever. Else a fleet that loses many would have the shortest wait.
    sums = {"wait": waiting + kept_out, "service_time": serving, "served": totals.finished}
    means = {
        name: jnp.where(count > 0, sums[name] / jnp.maximum(count, 1), jnp.nan)
        for name, count in counts_of(state).items()
    }
    metrics = means | {
        "throughput": totals.finished / steps,
        "backlog": jnp.minimum(waiting / steps, len(state.orders.lengths)),
        "lost": totals.lost,
        "idle": jnp.minimum(idle / steps / jnp.maximum(state.total(state.used), 1), 1),
    }
    if state.outside is None:
        return metrics
    left = unfinished(state, state.outside)
    return metrics | {
        "backlog": (waiting + kept_out) / steps,
        "makespan": jnp.where(left == 0, state.time.astype(jnp.float32), jnp.nan),
        "unfinished": left,
    }
