"""RWARE: robots fetch the requested shelves to the goals, and put them away again."""

from collections.abc import Set
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import ArrayLike

from jaxsim import Briefing, Env, Outcome, Params, Scenario, Scene, State, grid

from ..headings import HEADINGS, check_headings, first_headings
from ..unread import refuse_unread
from . import floors, rules
from . import observations as seen

_EVENTS = ("delivered a shelf", "lifted a shelf", "put a shelf down", "blocked by a shelf")
_BLOCKED = _EVENTS.index("blocked by a shelf")
_LOADS = "empty robot", "robot with a shelf", "robot with a requested shelf"
_NO_WALLS = "a robot warehouse has no walls and no other map: give it a floor"


class RobotWarehouseParams(Params):
    """The params of RobotWarehouse-v0.

    Attributes:
        delivery_reward: What a delivery is worth.
        max_idle_steps: All robots are terminated after this many steps in a row without a
            delivery. With 0, they never are.
    """

    max_steps: ArrayLike = 500
    delivery_reward: ArrayLike = 1.0
    max_idle_steps: ArrayLike = 0


class RobotWarehouseState(State):
    """The state of RobotWarehouse-v0.

    Attributes:
        headings: The move that "forward" makes, int32 [N]: 1 up, 2 down, 3 left or 4 right.
        shelves: What stands on each cell, uint8 [H, W]: 0 nothing, 1 a shelf, 2 a requested shelf.
        loads: What each robot carries, uint8 [N], likewise.
        deliveries: Each robot's number of deliveries so far, int32 [N].
        returning: bool [N], true for the robots that have delivered and not unloaded since.
        idle_steps: The number of steps since the last delivery, an int32 scalar.
        events: Each robot's first event in the last step, int8 [N], as in `Scene`.
    """

    headings: Array
    shelves: Array
    loads: Array
    deliveries: Array
    returning: Array
    idle_steps: Array
    events: Array


class RobotWarehouse(Env[RobotWarehouseState, RobotWarehouseParams]):
    """Carry the requested shelves to a goal, by the rules of RWARE.

    Attributes:
        size: The floor's `(height, width)`, which follows from the other options.
        shelf_rows: The number of rows of blocks of shelves.
        shelf_columns: The number of columns of blocks, which is odd. A block is 2 cells wide.
        column_height: The height of a block.
        floor: In place of those three, rows of "x" (shelf), "." (highway) and "g" (goal).
        num_requests: How many shelves are requested at a time, unless a scenario lists them. By
            default, one for each agent slot.
        reward_type: Who is paid for a delivery: the "individual" robot, all robots ("global"), or
            that robot in "two_stage" halves, the second when it next unloads.
    """

    size: tuple[int, int] = None  # type: ignore[assignment]
    num_agents: int = 4
    layout: str = "empty"
    collisions: str = "queue"
    observation: str = "vector"
    view_radius: int = 1
    shelf_rows: int = 1
    shelf_columns: int = 3
    column_height: int = 8
    floor: str | None = None
    num_requests: int | None = None
    reward_type: str = "individual"

    params_type = RobotWarehouseParams
    choices = {
        "layout": ("empty",),
        "collisions": ("queue", "follow", "priority", "strict"),
        "observation": ("vector", "window", "none"),
        "reward_type": ("individual", "global", "two_stage"),
    }
    limits = {
        **dict.fromkeys(("shelf_rows", "shelf_columns", "column_height"), (1, 8192)),
        "max_idle_steps": (0, Env.limits["max_steps"][1]),
    }

    def __post_init__(self) -> None:
        if isinstance(self.layout, str) and "\n" in self.layout:
            raise ValueError("give rware's typed layout as floor, not as layout")
        # The size follows from options that must be checked first, and is then checked itself.
        given, options = self.size, vars(self)
        options["size"] = 1
        super().__post_init__()
        if self.floor is None:
            size = floors.standard_size(self.shelf_rows, self.shelf_columns, self.column_height)
        else:
            options["floor"] = floors.tidied(self.floor)
            size = self._floor.storage.shape
        options["size"] = size if given is None else given
        super().__post_init__()
        if self.size != size:
            raise ValueError(
                f"the floor has size {size}, not {self.size}. "
                "Choose it by shelf_rows, shelf_columns and column_height, or by floor"
            )
        if self.num_requests is None:
            options["num_requests"] = self.num_agents
        rules.require_spare_shelf(self._floor, self.num_requests)

    @property
    def _floor(self) -> floors.Floor:
        if self.floor is None:
            return floors.standard(self.size, self.column_height)
        return floors.typed(self.floor)

    @property
    def num_actions(self) -> int:
        return rules.LOAD + 1

    def moves_of(self, state: RobotWarehouseState, actions: Array) -> Array:
        return grid.forward_moves(state.headings, actions)

    def briefing(self, state: RobotWarehouseState) -> Briefing:
        return super().briefing(state).replace(headings=state.headings)

    def prepare_params(
        self, params: RobotWarehouseParams, changed: Set[str]
    ) -> RobotWarehouseParams:
        if params.walls is not None:
            raise ValueError(_NO_WALLS)
        return params

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        if stack.walls.any() or stack.walls.shape[1:] != self.size:
            raise ValueError(f"{_NO_WALLS}, and scenarios of that floor's size, {self.size}")
        check_headings(stack, self.num_agents)
        refuse_unread(self, stack, "headings", "requests")
        for index, requests in enumerate(stack.extras.get("requests", ())):
            if fault := rules.misnumbered(self._floor, requests):
                raise ValueError(f"in scenario {index}, extras['requests'] {fault}")

    def start(
        self, key: Array, scenario: Scenario, state: State, params: RobotWarehouseParams
    ) -> RobotWarehouseState:
        count, num_shelves = self.num_agents, len(self._floor.homes)
        drawn = 1 + grid.random_integers(key, num_shelves + jnp.arange(count), len(HEADINGS))
        if (requests := scenario.extras.get("requests")) is None:
            requests = rules.draw_requests(key, num_shelves, self.num_requests or 0)
        return RobotWarehouseState(
            **vars(state),
            headings=first_headings(scenario, drawn),
            shelves=rules.first_shelves(self._floor, requests.astype(jnp.int32)),
            loads=jnp.zeros(count, jnp.uint8),
            deliveries=jnp.zeros(count, jnp.int32),
            returning=jnp.zeros(count, bool),
            idle_steps=jnp.int32(0),
            events=jnp.full(count, -1, jnp.int8),
        )

    def move(
        self, key: Array, state: RobotWarehouseState, actions: Array, params: RobotWarehouseParams
    ) -> RobotWarehouseState:
        stock = rules.Stock(state.shelves, state.loads)
        targets, _ = state.terrain.aim(state.positions, self.moves_of(state, actions))
        bumped = rules.meets_a_shelf(stock, targets)
        moved = super().move(key, state, jnp.where(bumped, 0, actions), params)
        stock = rules.load_or_unload(self._floor, stock, state.positions, actions)
        lifted, put_down = stock.loads > state.loads, stock.loads < state.loads
        stock, delivered = rules.deliver(key, self._floor, stock, moved.positions)

        idle_steps = jnp.where(delivered.any(), 0, state.idle_steps + 1)
        limit = jnp.asarray(params.max_idle_steps)
        events = jnp.full_like(state.events, -1)
        for event, happened in reversed([*enumerate((delivered, lifted, put_down, bumped))]):
            events = jnp.where(happened, event, events)
        return moved.replace(
            outcome=jnp.where(bumped, jnp.int8(Outcome.WALL), moved.outcome),
            terminated=state.terminated | ((limit > 0) & (idle_steps >= limit)),
            headings=grid.turned(state.headings, actions),
            shelves=stock.shelves,
            loads=stock.loads,
            deliveries=state.deliveries + delivered,
            returning=(state.returning & ~put_down) | delivered,
            idle_steps=idle_steps,
            events=events,
        )

    def reward(
        self,
        before: RobotWarehouseState,
        actions: Array,
        after: RobotWarehouseState,
        params: RobotWarehouseParams,
    ) -> Array:
        earned = after.deliveries - before.deliveries
        if self.reward_type == "global":
            earned = earned.sum()
        elif self.reward_type == "two_stage":
            earned = (earned + (before.returning & ~after.returning)) / 2
        return super().reward(before, actions, after, params) + params.delivery_reward * earned

    def action_mask(self, state: RobotWarehouseState) -> Array:
        """All true. rware has no mask, and a policy that leaned on one would fail there."""
        return jnp.ones((self.num_agents, self.num_actions), bool)

    def window_layers(self, state: RobotWarehouseState) -> list[grid.Layer]:
        flags = grid.Layer.of_flags(self._flags(state), seen.IN_WINDOWS)
        return [grid.Layer(state.wall_table), flags]

    @property
    def num_channels(self) -> int:
        return 1 + len(seen.IN_WINDOWS)

    def observe(self, state: RobotWarehouseState, params: RobotWarehouseParams) -> Any:
        if self.observation != "vector":
            return super().observe(state, params)
        return seen.vectors(self._flags(state), state.positions, state.present, self.view_radius)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation != "vector":
            return super().observation_space
        high = np.ones(seen.vector_length(self.view_radius), np.float32)
        high[:2] = np.array(self.size[::-1]) - 1
        return spaces.Box(0, high)

    def global_observation(self, state: RobotWarehouseState, params: RobotWarehouseParams) -> Array:
        """uint8 [7, H, W]: robots by their four headings, loaded ones, shelves, requests."""
        return jnp.stack(seen.channels(self._flags(state), seen.CHANGING))

    @property
    def global_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (len(seen.CHANGING), *self.size), np.uint8)

    def metrics(self, state: RobotWarehouseState) -> dict[str, Array]:
        return {"deliveries": state.total(state.deliveries)} | super().metrics(state)

    def scene(self, state: RobotWarehouseState) -> Scene:
        # Every cell is an item, so that a recording stores their places once. A carried shelf
        # is no item but its robot's colour, which moves with the robot and covers no goal.
        goals = jnp.asarray(self._floor.goal_plane)
        kinds = [state.shelves == rules.REQUESTED, state.shelves == rules.SHELF, goals]
        shared = super().scene(state)
        if not self.team_names:
            shared = shared.replace(teams=state.loads.astype(jnp.int32), team_names=_LOADS)
        # The state keeps one event, and a robot may deliver in a step in which it is blocked.
        hidden = (state.outcome == Outcome.WALL) & (state.events != _BLOCKED)
        second = jnp.where(hidden, jnp.int8(_BLOCKED), jnp.int8(-1))
        return shared.replace(
            headings=state.headings,
            items=jnp.indices(self.size).reshape(2, -1).T,
            item_kinds=jnp.select(kinds, [0, 1, 2], -1).ravel(),
            item_names=("requested shelf", "shelf", "goal"),
            events=jnp.stack([state.events, second], axis=1),
            event_names=_EVENTS,
            counts=jnp.stack([kinds[0].sum(dtype=jnp.int32), state.total(state.loads > 0)]),
            count_names=("requested shelves that wait", "robots with a shelf"),
        )

    def _flags(self, state: RobotWarehouseState) -> Array:
        stock = rules.Stock(state.shelves, state.loads)
        return seen.flags(self._floor, stock, state.positions, state.headings, state.present)
