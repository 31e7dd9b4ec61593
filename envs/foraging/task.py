"""Level-based foraging: agents load food together where one alone is too weak."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim import Env, Outcome, Params, Scenario, Scene, State, grid
from jaxsim.scenarios import spaced_cells

from ..unread import refuse_unread
from . import observations as seen
from . import rules

_HIGHEST_LEVEL = 255 // rules.SIDES  # so that any food's level fits a window's byte
_EVENTS = ("loaded food", "blocked by food", "blocked by food or a wall")


class ForagingParams(Params):
    """The params of Foraging-v0.

    Attributes:
        food_reward: What all the food of an episode is worth.
        force_coop: Whether every drawn food has the highest level that can be drawn.
        lighter_food: Whether food is drawn as in lbforaging 1, below the highest level. With
            `force_coop` it still has the highest.
    """

    max_steps: ArrayLike = 50
    food_reward: ArrayLike = 1.0
    force_coop: ArrayLike = False
    lighter_food: ArrayLike = False


class ForagingState(State):
    """The state of Foraging-v0.

    Attributes:
        levels: The agents' levels, int32 [N].
        food: The food's cells in row-major order, int32 [F, 2].
        food_levels: int32 [F], which are 0 once loaded and for unused slots.
        total_food: The sum of `food_levels` at the start, an int32 scalar.
        approaches: int32 [H, W], derived from `food`: which food lies beside each cell.
        shares: float32 [N]: the part of `total_food` that each agent won in the last step.
    """

    levels: Array
    food: Array
    food_levels: Array
    total_food: Array
    approaches: Array
    shares: Array


class Foraging(Env[ForagingState, ForagingParams]):
    """Load food together: the levels of those beside it must add up to its own.

    Attributes:
        num_food: The most items F of food in an episode.
        max_level: The highest level of an agent. Food has at most four times as much.
    """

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
        "observation": ("vector", "partial", "grid", "window", "none"),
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
        heaviest = rules.three_weakest(levels, used, self.max_level)
        highest = jnp.where(params.lighter_food, jnp.maximum(heaviest - 1, 1), heaviest)
        lighter = 1 + grid.random_integers(key, 2 * jnp.arange(self.num_food) + 1, highest)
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
        for name, used, times in ("levels", stack.used, 1), ("food_levels", real, rules.SIDES):
            highest = times * self.max_level
            if not np.isin(stack.extra(name, used.shape[1])[used], range(1, highest + 1)).all():
                raise ValueError(
                    f"with max_level={self.max_level}, each of extras[{name!r}] must be given, "
                    f"as a whole number from 1 to {highest}"
                )
        for index in range(len(real)):
            food, starts = stack.landmarks[index][real[index]], stack.starts[index]
            if fault := rules.misplaced(food, starts[stack.used[index]]):
                raise ValueError(f"in scenario {index}, {fault}")
        refuse_unread(self, stack, "landmarks", "levels", "food_levels")

    def start(
        self, key: Array, scenario: Scenario, state: State, params: ForagingParams
    ) -> ForagingState:
        count, spare = self.num_food, self.num_food - len(scenario.landmarks)
        rows, cols = jnp.pad(scenario.landmarks, ((0, spare), (0, 0))).T
        real = jnp.pad(scenario.landmark_kinds >= 0, (0, spare))
        levels = jnp.where(real, scenario.extra("food_levels", count), 0).astype(jnp.int32)
        rows, cols, levels = lax.sort((rows, cols, levels), num_keys=2)
        food = jnp.stack([rows, cols], axis=-1)
        return ForagingState(
            **vars(state),
            levels=scenario.extra("levels", self.num_agents).astype(jnp.int32),
            food=food,
            food_levels=levels,
            total_food=levels.sum(dtype=jnp.int32),
            approaches=rules.map_approaches(food, levels, self.size),
            shares=jnp.zeros(self.num_agents, jnp.float32),
        )

    def move(
        self, key: Array, state: ForagingState, actions: Array, params: ForagingParams
    ) -> ForagingState:
        beside = _food_beside(state)
        bumped = (beside.level > 0) & (actions == beside.toward)
        steps = jnp.where(bumped, rules.WAIT, actions)
        if self.collisions == "contested":
            positions, outcome = rules.contested_move(state, steps, self.size)
            moved = state.replace(positions=positions, outcome=outcome)
        else:
            moved = super().move(key, state, steps, params)
        left, shares = rules.load(
            beside, actions, state.levels, state.food_levels, state.total_food
        )
        return moved.replace(
            outcome=jnp.where(bumped, jnp.int8(Outcome.WALL), moved.outcome),
            food_levels=left,
            shares=shares,
            terminated=state.terminated | (left == 0).all(),
        )

    def reward(
        self, before: ForagingState, actions: Array, after: ForagingState, params: ForagingParams
    ) -> Array:
        return super().reward(before, actions, after, params) + params.food_reward * after.shares

    def action_mask(self, state: ForagingState) -> Array:
        beside = _food_beside(state)
        actions = jnp.arange(len(self.moves))
        blocked = jnp.where(beside.level > 0, beside.toward, rules.LOAD)
        return super().action_mask(state) & (actions != blocked[:, None])

    def window_layers(self, state: ForagingState) -> list[grid.Layer]:
        return [grid.Layer(state.wall_table), *map(grid.Layer, _planes(state, self.size))]

    def observe(self, state: ForagingState, params: ForagingParams) -> Any:
        if self.observation == "vector":
            return seen.full_vectors(_agents(state), _food(state))
        if self.observation == "partial":
            return seen.partial_vectors(_agents(state), _food(state), self.view_radius)
        if self.observation == "grid":
            return seen.grids(_agents(state), _food(state), state.walls, self.window_view)
        return super().observe(state, params)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation == "none":
            return super().observation_space
        if self.observation in ("window", "grid"):
            window = self._space_of_planes(self.window_view.shape)
            if self.observation == "window":
                return window
            return spaces.Box(0, window.high[[1, 2, 0]].astype(np.float32))
        corner = np.array(self.size) - 1
        if self.observation == "partial":
            corner = np.minimum(corner, 2 * self.view_radius)
        highest = [(*corner, rules.SIDES * self.max_level), (*corner, self.max_level)]
        high = np.repeat(np.array(highest, np.float32), [self.num_food, self.num_agents], axis=0)
        return spaces.Box(np.broadcast_to(seen.MISSING, high.shape).ravel(), high.ravel())

    @property
    def observation_terms(self) -> tuple[str, ...]:
        # A vector has a place for each food and each agent, so only their sum shows in its length.
        return ("num_agents", "num_food") if self.observation in ("vector", "partial") else ()

    def global_observation(self, state: ForagingState, params: ForagingParams) -> Array:
        """uint8 [3, H, W]: walls, the levels of agents, the levels of food."""
        return jnp.stack([state.walls.astype(jnp.uint8), *_planes(state, self.size)])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return self._space_of_planes(self.size)

    def metrics(self, state: ForagingState) -> dict[str, Array]:
        left = state.food_levels.sum(dtype=jnp.int32)
        loaded = (state.total_food - left) / jnp.maximum(state.total_food, 1)
        loaded = jnp.where(state.total_food > 0, loaded, jnp.nan)
        return {"loaded": loaded, "success": left == 0} | super().metrics(state)

    def scene(self, state: ForagingState) -> Scene:
        shared = super().scene(state)
        return shared.replace(
            labels=state.levels,
            label_name="level",
            items=state.food,
            item_kinds=jnp.where(state.food_levels > 0, 0, -1),
            item_labels=state.food_levels,
            item_names=("food",),
            item_label_name="level",
            events=_events(state),
            event_names=_EVENTS,
            counts=(state.food_levels > 0).sum(dtype=jnp.int32)[None],
            count_names=("food left",),
        )

    def _space_of_planes(self, shape: tuple[int, ...]) -> spaces.Box:
        highest = np.array([1, self.max_level, rules.SIDES * self.max_level], np.uint8)
        return spaces.Box(0, np.broadcast_to(highest[:, None, None], (3, *shape)), dtype=np.uint8)


def _agents(state: ForagingState) -> seen.Things:
    return seen.Things(state.positions, state.levels, state.present)


def _food(state: ForagingState) -> seen.Things:
    return seen.Things(state.food, state.food_levels, state.food_levels > 0)


def _food_beside(state: ForagingState) -> rules.FoodBeside:
    return rules.food_beside(state.approaches, state.food_levels, state.positions)


def _events(state: ForagingState) -> Array:
    """[N]: an index into `_EVENTS`, or -1. A state keeps no actions, so it goes by what is near."""
    beside, loaded = _food_beside(state), state.shares > 0
    just_loaded = jnp.zeros(len(state.food), bool).at[beside.which].max(loaded)[beside.which]
    food_was_beside = (beside.level > 0) | (just_loaded & (beside.toward != rules.WAIT))
    bumped = food_was_beside & (state.outcome == Outcome.WALL)
    sides = jnp.clip(state.positions[:, None] + grid.MOVES[1:5], 0, state.terrain.size - 1)
    by_a_wall = state.walls[sides[..., 0], sides[..., 1]].any(axis=1)
    return jnp.select([loaded, bumped & ~by_a_wall, bumped], [0, 1, 2], -1)


def _planes(state: ForagingState, size: tuple[int, int]) -> list[Array]:
    """uint8 [H, W] each: the highest level of the agents on a cell, and that of its food."""
    return [_agents(state).plane(size), _food(state).plane(size)]
