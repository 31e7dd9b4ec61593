"""Robots serve orders, each of which is a list of cells to visit in turn."""

import dataclasses
import functools
import os
from collections.abc import Set
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import ArrayLike

from jaxsim import (
    Briefing,
    Env,
    OrderLog,
    Outcome,
    Params,
    Scenario,
    Scene,
    State,
    grid,
    load_orders,
)
from jaxsim.scenarios import Zones

from ..headings import HEADINGS, check_headings, first_headings
from ..unread import refuse_unread
from . import assignment, checks
from . import orders as pools
from .nearest import MOST_LABELS, nearest_first
from .orders import NO_ORDER, Orders
from .state import (
    EVENT_NAMES,
    DeliveryState,
    Event,
    Totals,
    counts_of,
    metrics_of,
    unfinished,
    visit_stops,
)
from .timetable import USUAL_STEPS, Outside, Timetable, enough_steps, released, timetable_of

__all__ = ["Delivery", "DeliveryParams", "DeliveryState", "Orders"]

_RIGHT = 4
_STATIONS = "pickup_cells", "dropoff_cells"
_FLOOR = {*_STATIONS, "orders", "walls", "scenarios"}
_TIMING = {*_FLOOR, "order_times", "max_steps", "delay_probability"}
_TEAMS = "idle robot", "robot on its way to an order", "robot that carries an order"


class DeliveryParams(Params):
    """The params of Delivery-v0.

    Attributes:
        max_steps: The time limit. By default it is 256, or with `order_times` long enough for one
            robot to serve every order.
        orders: A list of orders, each a list of cells. They are used in turn, and then again. Or
            an `OrderLog` or the path of its file, which set `order_times` too. By default each
            order is drawn, and has two stops.
        order_times: int32 [M]: the step at which each of the `orders` is released. Each is then
            served once, none is lost, and the episode ends with the last.
        pickup_cells: bool [H, W]: the cells on which a drawn order begins. By default, all.
        dropoff_cells: Likewise, those on which it ends.
        arrival_rate: The mean number of orders that arrive in a step. By default the pool is
            always full.
        order_reward: Paid to the robot that finishes an order.
        stop_reward: Paid for each of its earlier stops.
        delay_probability: The chance that a robot's action becomes a wait, in each step.
    """

    max_steps: Any = None
    orders: Array | None = None
    order_times: Array | None = None
    pickup_cells: Array | None = None
    dropoff_cells: Array | None = None
    arrival_rate: Array | None = None
    order_reward: ArrayLike = 1.0
    stop_reward: ArrayLike = 0.0
    delay_probability: ArrayLike = 0.0
    _zones: Zones | None = None  # where robots start on `walls`
    _timetable: Timetable | None = None  # derived from `order_times`


class Delivery(Env[DeliveryState, DeliveryParams]):
    """Pick up and deliver as many orders as you can, with robots that are assigned to them.

    Attributes:
        turning: Whether the actions are Fleet-v0's, or else Pathfinding-v0's.
        pool: The most orders P that are open at once. By default, 1.5 x `num_agents`.
        assign: The rule of `assign_orders`: "nearest" or "first".
    """

    turning: bool = True
    pool: int | None = None
    assign: str = "nearest"

    params_type = DeliveryParams
    choices = {
        "assign": ("nearest", "first"),
        "observation": ("window", "guided", "vector", "none"),
    }
    limits = {"delay_probability": (0, 1)}
    path_options = ("orders",)

    def __post_init__(self) -> None:
        super().__post_init__()
        most = MOST_LABELS if self.assign == "nearest" else 2**22
        if not isinstance(self.pool, int | np.integer | None) or not 1 <= self._places <= most:
            raise ValueError(f'with assign="{self.assign}", pool must be from 1 to {most:,}')
        if self.num_agents > most:
            raise ValueError(f'assign="{self.assign}" serves at most {most:,} robots')
        if self.view_radius == 0 and self.observation in ("window", "guided"):
            raise ValueError(f'observation="{self.observation}" needs a view_radius of at least 1')

    @property
    def _places(self) -> int:
        return 3 * self.num_agents // 2 if self.pool is None else int(self.pool)

    def assign_orders(self, state: DeliveryState, params: DeliveryParams) -> Array:
        """Hook: say which order each robot is to serve. It is called at the end of every step.

        Args:
            state: One world's state, whose `orders` have just been brought up to date.
            params: The task's params.

        Returns:
            Each robot's place in `state.orders`, or -1 for none, as int32 [N]. It counts for the
            robots that are `state.free` and the orders that are `waiting`. Of two robots that name
            one order, the first gets it.
        """
        given = state.assigned, state.orders, state.free
        if self.assign == "first":
            return grid.only_if(state.has_news, assignment.oldest_first, *given, state.idle_since)
        where = state.positions, state.walls
        return grid.only_if(state.has_news, nearest_first, *given, *where)

    @property
    def num_actions(self) -> int:
        return len(grid.Drive if self.turning else self.moves)

    def moves_of(self, state: DeliveryState, actions: Array) -> Array:
        return actions if state.headings is None else grid.forward_moves(state.headings, actions)

    def briefing(self, state: DeliveryState) -> Briefing:
        told = {"goals": state.goals, "idle": ~state.busy, "headings": state.headings}
        return super().briefing(state).replace(lifelong=True, **told)

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        check_headings(stack, self.num_agents)
        refuse_unread(self, stack, *["headings"] * self.turning)

    def prepare_params(self, params: DeliveryParams, changed: Set[str]) -> DeliveryParams:
        if "arrival_rate" in changed and (rate := params.arrival_rate) is not None:
            if jnp.ndim(rate) or not (_is_traced(rate) or 0 <= rate <= self._places):
                raise ValueError(f"arrival_rate must be from 0 to the pool, {self._places:,}")
            params = dataclasses.replace(params, arrival_rate=jnp.asarray(rate, jnp.float32))
        orders: Any = params.orders
        path, lines = orders if isinstance(orders, str | os.PathLike) else None, None
        if isinstance(log := orders if path is None else load_orders(path), OrderLog):
            orders, times, lines = log
            if times is not None and params.order_times is not None and "order_times" in changed:
                raise ValueError(
                    f"{path or 'the log'} has times of its own, so leave out order_times"
                )
            order_times: Any = params.order_times if times is None else times
            params = dataclasses.replace(params, orders=orders, order_times=order_times)
        if params.order_times is not None and params.arrival_rate is not None:
            raise ValueError("the orders have times of their own, so leave out arrival_rate")
        with checks.pointing_into(path, lines):
            params = params if changed.isdisjoint(_FLOOR) else self._with_floor(params)
            return params if changed.isdisjoint(_TIMING) else self._with_timetable(params, changed)

    def _with_floor(self, params: DeliveryParams) -> DeliveryParams:
        given = [name for name in _STATIONS if getattr(params, name) is not None]
        cells: Any = {
            name: Zones.as_cells(name, getattr(params, name), self.size) for name in given
        }
        if params.orders is not None and cells:
            raise ValueError(f"orders are listed or drawn, so give either orders or {given[0]}")
        params = dataclasses.replace(params, **cells, _zones=None)
        if _is_traced(params.orders, params.walls, params.scenarios, cells):
            return params
        listed = None if params.orders is None else checks.as_listed(params.orders)
        floors = [checks.floor_of(walls, listed, **cells) for walls in self._maps(params)]
        params = dataclasses.replace(params, orders=jax.tree.map(jnp.asarray, listed))
        if params.walls is None:
            return params
        if (room := floors[0].sum()) < self.num_agents:
            cause = f"the region of the orders has only {room:,} cells"
            raise ValueError(f"num_agents is {self.num_agents:,}, but {cause}")
        return dataclasses.replace(
            params, _zones=Zones.create(params.walls, jnp.asarray(floors[0]))
        )

    def _with_timetable(self, params: DeliveryParams, changed: Set[str]) -> DeliveryParams:
        """A time limit that was left at its default follows the orders, unless they are traced."""
        limit, times, earlier = params.max_steps, params.order_times, params._timetable
        if times is None and earlier is None and limit is not None:
            return params
        default: Any = USUAL_STEPS if earlier is None else earlier.default_steps
        if "max_steps" not in changed and not _is_traced(limit, default):
            limit = None if int(limit) == int(default) else limit
        if times is None:
            limit = jnp.int32(USUAL_STEPS) if limit is None else limit
            return dataclasses.replace(params, max_steps=limit, _timetable=None)
        if params.orders is None:
            raise ValueError("order_times needs orders, or else must be None too")
        if getattr(times, "shape", None) != (len(params.orders),) or times.dtype == bool:
            wanted = f"a number for each of the {len(params.orders):,} orders"
            found = f"{times.dtype} {list(times.shape)}" if hasattr(times, "shape") else times
            raise ValueError(f"order_times needs {wanted}, got {found!s:.60}")
        steps: Any = times if _is_traced(times) else checks.as_times(times)
        delay: Any = params.delay_probability
        if not _is_traced(times, delay, params.orders, params.walls, params.scenarios):
            known = self._maps(params), np.asarray(params.orders), steps
            with jax.ensure_compile_time_eval():
                default = enough_steps(*known, self.turning, float(delay))
        elif limit is None and earlier is None:
            raise ValueError("no time limit follows from traced values, so give max_steps")
        steps, default = jnp.asarray(steps, jnp.int32), jnp.asarray(default, jnp.int32)
        return dataclasses.replace(
            params,
            max_steps=default if limit is None else limit,
            order_times=steps,
            _timetable=timetable_of(steps, default),
        )

    def _maps(self, params: DeliveryParams) -> list[np.ndarray]:
        """Those that are known before any episode."""
        if params.scenarios is not None or params.walls is not None:
            walls = params.walls if params.scenarios is None else params.scenarios.walls
            return list(np.reshape(np.asarray(walls), (-1, *self.size)))
        if params.orders is not None and self.layout != "empty":
            raise ValueError('listed orders need a fixed map: walls, scenarios or layout="empty"')
        return [np.zeros(self.size, bool)]

    def draw(self, key: Array, params: DeliveryParams) -> Scenario:
        zones, robots = params._zones, jnp.arange(self.num_agents)
        drawn = super().draw(key, params) if zones is None else zones.draw(key, len(robots), False)
        headings = 1 + grid.random_integers(key, robots, len(HEADINGS))
        return drawn.replace(extras={"headings": headings}) if self.turning else drawn

    def start(
        self, key: Array, scenario: Scenario, state: State, params: DeliveryParams
    ) -> DeliveryState:
        stations, tallies = (params.pickup_cells, params.dropoff_cells), None
        if params.orders is None:
            marked = next((cells for cells in stations if cells is not None), ~state.walls)
            floor = pools.floor_among(state.walls, state.positions, state.present, marked)
            tallies = pools.tallies_of(floor, *stations)
        else:
            seed = grid.occupancy(params.orders[0, :1], jnp.ones(1, bool), self.size)
            floor = grid.reachable(state.walls, seed)
        nothing, zero = jnp.full(self.num_agents, NO_ORDER, jnp.int32), jnp.int32(0)
        facing_right = jnp.full(self.num_agents, _RIGHT, jnp.int32)
        times = params.order_times
        first = DeliveryState(
            **vars(state),
            orders=pools.empty_pool(self._places, pools.Source(params.orders, tallies)),
            assigned=nothing,
            goals=state.positions,
            idle_since=jnp.zeros_like(nothing),
            headings=first_headings(scenario, facing_right) if self.turning else None,
            on_floor=grid.lookup(floor, state.positions),
            has_news=jnp.bool_(False),
            events=nothing,
            totals=Totals(zero, zero, zero, jnp.zeros((4, 2), jnp.uint32)),
            outside=None if times is None else Outside(zero, jnp.int32(len(times))),
            seed=grid.random_integers(key, jnp.arange(2), 2**30).astype(jnp.uint32),
            tallies=tallies,
            directions=None,
        )
        first = self._dispatch(first, params).replace(events=nothing)
        if self.observation == "guided":
            return first.replace(directions=grid.Directions.create(state.walls, first.goals))
        return first

    def move(
        self, key: Array, state: DeliveryState, actions: Array, params: DeliveryParams
    ) -> DeliveryState:
        actions = grid.delayed(key, actions, params.delay_probability)
        state = super().move(key, state, actions, params)
        if state.headings is not None:
            state = state.replace(headings=grid.turned(state.headings, actions))
        state = self._dispatch(visit_stops(state), params)
        if state.outside is None:
            return state
        return state.replace(terminated=state.terminated | (unfinished(state, state.outside) == 0))

    def _dispatch(self, state: DeliveryState, params: DeliveryParams) -> DeliveryState:
        """Let new orders in, and assign them for the next step."""
        totals, outside, rate = state.totals, state.outside, params.arrival_rate
        room = (state.orders.lengths == 0).sum(dtype=jnp.int32)
        if outside is None or params._timetable is None:
            key = pools.key_of(state.seed, state.time + 1)
            arrived = room if rate is None else pools.count_arrivals(key, rate, self._places)
            count = jnp.minimum(arrived, room)
            totals = totals._replace(lost=totals.lost + arrived - count)
        else:
            outside = released(outside, params._timetable, state.time)
            count = jnp.minimum(outside.queued, room)
            outside = outside._replace(queued=outside.queued - count)
        source = pools.Source(params.orders, state.tallies, params._timetable)
        refill = functools.partial(pools.refilled, self.size[1])
        new = state.seed, source, totals.entered, count, state.time
        state = state.replace(
            orders=(orders := grid.only_if(count, refill, state.orders, *new)),
            has_news=state.has_news | (count > 0),
            totals=totals._replace(entered=totals.entered + count),
            outside=outside,
        )
        wished = self.assign_orders(state, params)
        assigned = assignment.lawful(wished, state.assigned, orders, state.free)
        busy, stops = assigned != NO_ORDER, orders.cells[assigned, orders.visited[assigned]]
        goals = jnp.where(busy[:, None], stops, state.goals)
        is_news = busy & ~state.busy & (state.events == Event.NOTHING)
        return state.replace(
            assigned=assigned,
            goals=goals,
            has_news=jnp.bool_(False),
            events=jnp.where(is_news, Event.ASSIGNED, state.events),
            directions=state.directions and state.directions.retarget(goals),
        )

    def with_walls(self, state: DeliveryState, walls: Array) -> DeliveryState:
        new = super().with_walls(state, walls)
        return new.replace(
            directions=new.directions and new.directions.retarget(new.goals, new.walls),
            has_news=new.has_news | (new.walls != state.walls).any(),
        )

    def reward(
        self, before: DeliveryState, actions: Array, after: DeliveryState, params: DeliveryParams
    ) -> Array:
        stages = [after.events == Event.DELIVERED, after.events >= Event.PICKED_UP]
        earned = jnp.select(stages, [params.order_reward, params.stop_reward], 0)
        # A robot that was delayed has not bumped into the boundary.
        played = jnp.where(after.outcome == Outcome.WAITED, 0, actions)
        return super().reward(before, played, after, params) + earned

    def window_layers(self, state: DeliveryState) -> list[grid.Layer]:
        layers = [*super().window_layers(state), grid.Layer.of_goals(state.goals, state.busy)]
        if state.directions is not None:
            layers.append(grid.Layer.beside(state.directions.closer(state.positions) * state.busy))
        if state.headings is not None:
            layers.append(grid.Layer.beside(1 << (state.headings - 1)))
        return layers

    @property
    def num_channels(self) -> int:
        return 3 + (self.observation == "guided") + self.turning

    def observe(self, state: DeliveryState, params: DeliveryParams) -> Any:
        if self.observation != "vector":
            return super().observe(state, params)
        offsets = (state.goals - state.positions) * state.busy[:, None]
        facing = [] if state.headings is None else [state.headings[:, None] == HEADINGS]
        vector = jnp.column_stack([state.positions, offsets, state.busy, state.carrying, *facing])
        return jnp.where(state.present[:, None], vector, 0).astype(jnp.float32)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation != "vector":
            return super().observation_space
        high = np.array([*self.size, *self.size, *[1] * (2 + 4 * self.turning)], np.float32)
        return spaces.Box(-high * np.isin(np.arange(len(high)), (2, 3)), high)

    def global_observation(self, state: DeliveryState, params: DeliveryParams) -> Array:
        """uint8 [4, H, W]: walls, robots, their goals, and the first stops of waiting orders."""
        goals = grid.occupancy(state.goals, state.busy, self.size)
        waiting = grid.occupancy(state.orders.cells[:, 0], state.orders.waiting, self.size)
        shared = super().global_observation(state, params)
        return jnp.concatenate([shared, goals[None], waiting[None]])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (4, *self.size), np.uint8)

    def metrics(self, state: DeliveryState) -> dict[str, Array]:
        return metrics_of(state) | super().metrics(state)

    def metric_counts(self, state: DeliveryState) -> dict[str, Array]:
        return counts_of(state)

    def scene(self, state: DeliveryState) -> Scene:
        shared, waiting = super().scene(state), state.orders.waiting
        idle = state.present & (~state.busy | state.terminated)
        if not self.team_names:
            stages = state.busy.astype(jnp.int32) + state.carrying
            shared = shared.replace(teams=stages, team_names=_TEAMS)
        # The state keeps one event. Only a robot that has delivered can get an order as well.
        got_another = (state.events == Event.DELIVERED) & state.busy
        second = jnp.where(got_another, Event.ASSIGNED, Event.NOTHING)
        kept_out, name = state.totals.lost, "orders lost so far"
        if state.outside is not None:
            kept_out, name = state.outside.queued, "orders queued outside the pool"
        return shared.replace(
            headings=state.headings,
            goals=jnp.where(state.busy[:, None], state.goals, state.positions),
            idle=idle,
            assigned=state.assigned,
            items=state.orders.cells[:, 0],
            item_kinds=jnp.where(waiting, 0, -1),
            item_names=("waiting order",),
            item_numbers=state.orders.numbers,
            item_noun="order",
            events=jnp.stack([state.events, second], axis=1),
            event_names=EVENT_NAMES,
            counts=jnp.stack([waiting.sum(dtype=jnp.int32), state.total(idle), kept_out]),
            count_names=("waiting orders", "idle robots", name),
        )


def _is_traced(*values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))
