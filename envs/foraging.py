"""Level-based foraging: agents load food together where one alone is too weak."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim import Env, Outcome, Params, Scenario, Scene, State, grid
from jaxsim.scenarios import spaced_cells

_LOAD = 5
_OWN_CELL, _STEPS = grid.MOVES[:1], grid.MOVES[1:5]
_SIDES = len(_STEPS)
_HIGHEST_LEVEL = 255 // _SIDES  # so that any food's level fits a window's byte


class ForagingParams(Params):
    max_steps: ArrayLike = 50
    food_reward: ArrayLike = 1.0  # for all the food of an episode
    force_coop: ArrayLike = False


class ForagingState(State):
    levels: Array  # int32 [N]
    food: Array  # int32 [F, 2], in reading order
    food_levels: Array  # int32 [F]: 0 once loaded, and for unused slots
    total_food: Array  # int32 []: the sum of `food_levels` at the start
    # By cell: 8 * the index of the food beside it + the action that leads into that food, or 0.
    approaches: Array  # int32 [H, W]
    shares: Array  # float32 [N]: each agent's part of `total_food`, won in the last step


class Foraging(Env[ForagingState, ForagingParams]):
    """Load food together: the levels of those beside it must add up to its own."""

    size: tuple[int, int] = (8, 8)
    num_agents: int = 2
    layout: str = "empty"
    collisions: str = "contested"
    view_radius: int = 2
    observation: str = "vector"
    num_food: int = 2
    max_level: int = 2

    params_type = ForagingParams
    moves = grid.MOVES[[0, 1, 2, 3, 4, 0]]
    choices = {
        "observation": ("vector", "window", "none"),
        "collisions": ("contested", *Env.choices["collisions"]),
    }
    limits = {"num_food": (1, Env.limits["num_agents"][1]), "max_level": (1, _HIGHEST_LEVEL)}
    landmarks_option = "num_food"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_food > (cells := self.size[0] * self.size[1]):
            raise ValueError(f"num_food is {self.num_food:,}, but the map has {cells:,} cells")

    def draw(self, key: Array, params: ForagingParams) -> Scenario:
        if min(self.size) < 3:
            raise ValueError(f"food is drawn off the map's edge, so size {self.size} is too small")
        drawn = super().draw(key, params)
        used = drawn.used & (jnp.arange(self.num_agents) < params.num_active)
        agents = grid.occupancy(drawn.starts, used, self.size)
        allowed = jnp.pad(~agents[1:-1, 1:-1], 1)
        if self.layout != "empty" or params.walls is not None:
            allowed &= grid.reachable(drawn.walls, agents)
        food, found = spaced_cells(key, allowed, self.num_food)

        levels = 1 + grid.random_integers(key, 2 * jnp.arange(self.num_agents), self.max_level)
        heaviest = _three_weakest(levels, used, self.max_level)
        lighter = 1 + grid.random_integers(key, 2 * jnp.arange(self.num_food) + 1, heaviest)
        food_levels = jnp.where(params.force_coop, heaviest, lighter)
        return drawn.replace(
            landmarks=food,
            landmark_rewards=jnp.zeros(self.num_food, jnp.float32),
            landmark_kinds=found.astype(jnp.int32) - 1,
            extras={"levels": levels, "food_levels": food_levels},
        )

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        real = stack.landmark_kinds >= 0
        if real.shape[1] > self.num_food:
            raise ValueError(f"a scenario has {real.shape[1]} food but num_food is {self.num_food}")
        for name, used, times in ("levels", stack.used, 1), ("food_levels", real, _SIDES):
            highest = times * self.max_level
            if not np.isin(stack.extra(name, used.shape[1])[used], range(1, highest + 1)).all():
                raise ValueError(
                    f"with max_level={self.max_level}, each of extras[{name!r}] must be given, "
                    f"as a whole number from 1 to {highest}"
                )
        for index in range(len(real)):
            food, starts = stack.landmarks[index][real[index]], stack.starts[index]
            if fault := _misplaced(food, starts[stack.used[index]]):
                raise ValueError(f"in scenario {index}, {fault}")

    def start(
        self, key: Array, scenario: Scenario, state: State, params: ForagingParams
    ) -> ForagingState:
        count, spare = self.num_food, self.num_food - len(scenario.landmarks)
        rows, cols = jnp.pad(scenario.landmarks, ((0, spare), (0, 0))).T
        real = jnp.pad(scenario.landmark_kinds >= 0, (0, spare))
        levels = jnp.where(real, scenario.extra("food_levels", count), 0).astype(jnp.int32)
        rows, cols, levels = lax.sort((rows, cols, levels), num_keys=2)
        food = jnp.stack([rows, cols], axis=-1)

        # A side off the map falls on the food's own cell, where nobody stands while it lasts.
        sides = jnp.clip(food - _STEPS[:, None], 0, np.array(self.size, np.int32) - 1)
        actions = jnp.arange(1, _SIDES + 1, dtype=jnp.int32)[:, None]
        codes = jnp.where(levels > 0, 8 * jnp.arange(count, dtype=jnp.int32) + actions, 0)
        return ForagingState(
            **vars(state),
            levels=scenario.extra("levels", self.num_agents).astype(jnp.int32),
            food=food,
            food_levels=levels,
            total_food=levels.sum(dtype=jnp.int32),
            approaches=grid.occupancy(sides.reshape(-1, 2), codes.ravel(), self.size),
            shares=jnp.zeros(self.num_agents, jnp.float32),
        )

    def move(
        self, key: Array, state: ForagingState, actions: Array, params: ForagingParams
    ) -> ForagingState:
        index, weight, toward = _food_beside(state)
        bumped = (weight > 0) & (actions == toward)
        moved = self._walk(key, state, jnp.where(bumped, 0, actions), params)

        lift = jnp.where((weight > 0) & (actions == _LOAD), state.levels, 0)
        lifted = jnp.zeros_like(state.food_levels).at[index].add(lift)
        food_levels = jnp.where(lifted >= state.food_levels, 0, state.food_levels)
        together = lifted[index]
        won = jnp.where(together >= weight, lift * weight, 0)
        return moved.replace(
            outcome=jnp.where(bumped, jnp.int8(Outcome.WALL), moved.outcome),
            food_levels=food_levels,
            shares=won / jnp.maximum(together.astype(jnp.float32) * state.total_food, 1),
            terminated=state.terminated | (food_levels == 0).all(),
        )

    def _walk(
        self, key: Array, state: ForagingState, actions: Array, params: ForagingParams
    ) -> ForagingState:
        if self.collisions != "contested":
            return super().move(key, state, actions, params)
        wanted, outcome = state.terrain.move(state.positions, actions, state.present, "none")
        claims = grid.sum_near(wanted, state.present.astype(jnp.int32), self.size, _OWN_CELL)
        stopped = (claims > 1) & (outcome == Outcome.MOVED)
        return state.replace(
            positions=jnp.where(stopped[:, None], state.positions, wanted),
            outcome=jnp.where(stopped, jnp.int8(Outcome.AGENT), outcome),
        )

    def reward(
        self, before: ForagingState, actions: Array, after: ForagingState, params: ForagingParams
    ) -> Array:
        return super().reward(before, actions, after, params) + params.food_reward * after.shares

    def action_mask(self, state: ForagingState) -> Array:
        _, weight, toward = _food_beside(state)
        actions = jnp.arange(len(self.moves))
        blocked = jnp.where(weight > 0, toward, _LOAD)
        return super().action_mask(state) & (actions != blocked[:, None])

    def windows(self, state: ForagingState) -> list[Array]:
        return [
            state.wall_table.read(state.positions, state.present),
            *(
                grid.plane_windows(plane, state.positions, state.present, self.view_radius)
                for plane in self._planes(state)
            ),
        ]

    def observe(self, state: ForagingState, params: ForagingParams) -> Any:
        if self.observation == "vector":
            return _vectors(state)
        return super().observe(state, params)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation == "none":
            return super().observation_space
        if self.observation == "window":
            return self._space_of_planes((2 * self.view_radius + 1,) * 2)
        corner = np.array(self.size) - 1
        highest = [(*corner, _SIDES * self.max_level), (*corner, self.max_level)]
        high = np.repeat(np.array(highest, np.float32), [self.num_food, self.num_agents], axis=0)
        return spaces.Box(np.broadcast_to(_MISSING, high.shape).ravel(), high.ravel())

    def global_observation(self, state: ForagingState, params: ForagingParams) -> Array:
        """uint8 [3, H, W]: walls, the levels of agents, the levels of food."""
        return jnp.stack([state.walls.astype(jnp.uint8), *self._planes(state)])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return self._space_of_planes(self.size)

    def metrics(self, state: ForagingState) -> dict[str, Array]:
        left = state.food_levels.sum(dtype=jnp.int32)
        loaded = (state.total_food - left) / jnp.maximum(state.total_food, 1)
        return {"loaded": loaded, "success": left == 0} | super().metrics(state)

    def scene(self, state: ForagingState) -> Scene:
        shared = super().scene(state)
        return shared.replace(
            labels=state.levels,
            items=state.food,
            item_kinds=jnp.where(state.food_levels > 0, 0, -1),
            item_labels=state.food_levels,
            item_names=("food",),
        )

    def _planes(self, state: ForagingState) -> list[Array]:
        """uint8 [H, W] each: the highest level of the agents on a cell, and that of its food."""
        levels = jnp.where(state.present, state.levels, 0)
        return [
            grid.occupancy(state.positions, levels.astype(jnp.uint8), self.size),
            grid.occupancy(state.food, state.food_levels.astype(jnp.uint8), self.size),
        ]

    def _space_of_planes(self, shape: tuple[int, ...]) -> spaces.Box:
        highest = np.array([1, self.max_level, _SIDES * self.max_level], np.uint8)
        return spaces.Box(0, np.broadcast_to(highest[:, None, None], (3, *shape)), dtype=np.uint8)


_MISSING = np.array([-1, -1, 0], np.float32)


def _vectors(state: ForagingState) -> Array:
    """float32 [N, 3(F + N)]: row, column and level of the food that is left, itself, the others."""
    agents = _entries(state.positions, state.levels, state.present)
    left = state.food_levels > 0
    places = jnp.where(left, jnp.cumsum(left) - 1, len(left))
    food = _entries(state.food, state.food_levels, left)
    food = jnp.broadcast_to(_MISSING, food.shape).at[places].set(food, mode="drop").ravel()

    line = agents.ravel()
    earlier = jnp.arange(len(line) - 3) < 3 * jnp.arange(len(agents))[:, None]
    others = jnp.where(earlier, line[:-3], line[3:])
    vectors = jnp.hstack([jnp.broadcast_to(food, (len(agents), len(food))), agents, others])
    return jnp.where(state.present[:, None], vectors, 0)


def _entries(cells: Array, levels: Array, shown: Array) -> Array:
    entries = jnp.column_stack([cells, levels]).astype(jnp.float32)
    return jnp.where(shown[:, None], entries, _MISSING)


def _food_beside(state: ForagingState) -> tuple[Array, Array, Array]:
    """[N] each: the food's index, its level (0 if there is none), and the action toward it."""
    code = grid.lookup(state.approaches, state.positions)
    index, toward = code >> 3, code & 7
    return index, jnp.where(toward > 0, state.food_levels[index], 0), toward


def _three_weakest(levels: Array, used: Array, max_level: int) -> Array:
    """The sum of the three lowest `levels` [N] in use, counted level by level to need no sort."""
    weaker = (used & (levels <= jnp.arange(max_level)[:, None])).sum(axis=1)
    return jnp.maximum(jnp.minimum(used.sum(), 3) - weaker, 0).sum(dtype=jnp.int32)


def _misplaced(food: Any, starts: Any) -> str | None:
    """What is wrong with the cells of `food` [F, 2], on the host."""
    starts = set(map(tuple, starts.tolist()))
    taken: set[tuple[int, int]] = set()
    for row, col in food.tolist():
        if (row, col) in starts:
            return f"an agent starts on the food at {(row, col)}"
        around = {(row + down, col + right) for down, right in grid.MOVES[:5].tolist()}
        if around & taken:
            return f"the food at {(row, col)} is within two steps of other food"
        taken |= around
    return None
