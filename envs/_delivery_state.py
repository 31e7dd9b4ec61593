"""What Delivery-v0 keeps of an episode, and its bookkeeping."""

import enum
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim import State, grid

from ._delivery_orders import NO_ORDER, Orders  # noqa: TID251


class Event(enum.IntEnum):
    NOTHING = -1
    ASSIGNED = 0
    PICKED_UP = 1
    STOPPED = 2
    DELIVERED = 3


EVENT_NAMES = "got an order", "picked up", "made a stop", "delivered"


class Totals(NamedTuple):
    """Scalars since the reset. Sums of steps are float32, since an int32 could overflow."""

    entered: Array  # orders, like the next two
    finished: Array
    lost: Array
    waiting_steps: Array
    service_steps: Array  # of the finished orders
    idle_steps: Array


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
        events: int32 [N]: what happened to each robot in the last step, as in the scene.
        totals: What the metrics are made from.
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
    counts = orders.visited.at[places].add(arrived.astype(jnp.int32))
    ages = jnp.where(finished, state.time - orders.times[places], 0)
    return state.replace(
        orders=orders.replace(
            visited=counts, lengths=jnp.where(counts == orders.lengths, 0, orders.lengths)
        ),
        assigned=jnp.where(finished, NO_ORDER, places),
        idle_since=jnp.where(state.busy, state.time, state.idle_since),
        has_news=state.has_news | finished.any(),
        events=jnp.select([finished, arrived], [Event.DELIVERED, event], Event.NOTHING),
        totals=totals._replace(
            finished=totals.finished + state.total(finished),
            waiting_steps=totals.waiting_steps + orders.waiting.sum(dtype=jnp.int32),
            service_steps=totals.service_steps + state.total(ages),
            idle_steps=totals.idle_steps + state.total(~state.busy),
        ),
    )


def metrics_of(state: DeliveryState) -> dict[str, Array]:
    totals, steps = state.totals, jnp.maximum(state.time, 1)
    return {
        "throughput": totals.finished / steps,
        "wait": totals.waiting_steps / jnp.maximum(totals.entered, 1),
        "service_time": totals.service_steps / jnp.maximum(totals.finished, 1),
        "backlog": totals.waiting_steps / steps,
        "lost": totals.lost,
        "idle": totals.idle_steps / steps / jnp.maximum(state.total(state.used), 1),
    }
