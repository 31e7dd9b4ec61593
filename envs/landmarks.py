"""Runners among landmarks that pay, block or end them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import ArrayLike

from jaxsim import Env, Outcome, Params, Scenario, Scene, State, grid
from jaxsim.scenarios import LANDMARK_KINDS

_SOLID, _TERMINAL = LANDMARK_KINDS.index("solid"), LANDMARK_KINDS.index("terminal")


class LandmarksParams(Params):
    boundary_reward: ArrayLike = -0.5
    density: ArrayLike = 0.0
    landmark_reward: ArrayLike = 1.0  # of drawn landmarks


class LandmarksState(State):
    landmarks: Array  # int32 [L, 2]
    # One entry more than there are landmarks, so that index -1 finds no reward and no kind.
    landmark_rewards: Array  # float32 [L + 1]
    landmark_kinds: Array  # int32 [L + 1]
    landmark_at: Array  # int32 [H, W]: the lowest index on each cell, or -1
    landmark_table: grid.WindowTable
    hits: Array  # int32 [N]


class Landmarks(Env[LandmarksState, LandmarksParams]):
    """Run in eight directions among landmarks that pay, block the way or end the run."""

    collisions: str = "none"
    num_landmarks: int = 8
    landmark_kind: str = "marker"  # of drawn landmarks

    params_type = LandmarksParams
    moves = grid.MOVES
    choices = {
        "observation": ("window", "vector", "none"),
        "landmark_kind": LANDMARK_KINDS,
    }
    landmarks_option = "num_landmarks"

    @property
    def num_placed(self) -> int:
        return self.num_agents + self.num_landmarks

    def draw(self, key: Array, params: LandmarksParams) -> Scenario:
        drawn, agents = super().draw(key, params), self.num_agents
        kinds = jnp.where(drawn.used[agents:], LANDMARK_KINDS.index(self.landmark_kind), -1)
        return Scenario.create(
            walls=drawn.walls,
            starts=drawn.starts[:agents],
            landmarks=drawn.starts[agents:],
            landmark_rewards=params.landmark_reward,
            landmark_kinds=kinds,
        ).replace(used=drawn.used[:agents])

    def start(
        self, key: Array, scenario: Scenario, state: State, params: LandmarksParams
    ) -> LandmarksState:
        cells, kinds, count = scenario.landmarks, scenario.landmark_kinds, len(scenario.landmarks)
        indices = jnp.where(kinds >= 0, jnp.arange(count, dtype=jnp.int32), count)
        lowest = jnp.full(self.size, count, jnp.int32).at[cells[:, 0], cells[:, 1]].min(indices)
        obstacles = state.walls | grid.occupancy(cells, kinds == _SOLID, self.size)
        state = state.replace(
            terrain=grid.Terrain.create(obstacles, self.moves, scenario.size),
            info={"landmark": jnp.full(self.num_agents, -1, jnp.int32)},
        )
        return LandmarksState(
            **vars(state),
            landmarks=cells,
            landmark_rewards=jnp.pad(scenario.landmark_rewards, (0, 1)),
            landmark_kinds=jnp.pad(kinds, (0, 1), constant_values=-1),
            landmark_at=jnp.where(lowest < count, lowest, -1),
            landmark_table=grid.WindowTable.create(lowest < count, self.view_radius),
            hits=jnp.zeros(self.num_agents, jnp.int32),
        )

    def move(
        self, key: Array, state: LandmarksState, actions: Array, params: LandmarksParams
    ) -> LandmarksState:
        moved = super().move(key, state, actions, params)
        aimed, _ = state.terrain.aim(state.positions, actions)
        bumped = moved.outcome == Outcome.WALL
        touched = bumped | ~grid.same_cell(moved.positions, state.positions)
        hit = jnp.where(touched, state.landmark_at[aimed[:, 0], aimed[:, 1]], -1)
        ended = state.landmark_kinds[hit] == _TERMINAL
        return moved.replace(
            info={"landmark": hit},
            hits=state.hits + (hit >= 0),
            terminated=state.terminated | ended,
            present=state.present & ~ended,
        )

    def reward(
        self, before: LandmarksState, actions: Array, after: LandmarksState, params: LandmarksParams
    ) -> Array:
        landmark = after.landmark_rewards[after.info["landmark"]]
        return super().reward(before, actions, after, params) + landmark

    def windows(self, state: LandmarksState) -> list[Array]:
        return [*super().windows(state), state.landmark_table.read(state.positions, state.present)]

    @property
    def num_channels(self) -> int:
        return 3

    def observe(self, state: LandmarksState, params: LandmarksParams) -> Any:
        if self.observation == "vector":
            return jnp.where(state.present[:, None], state.positions, 0).astype(jnp.float32)
        return super().observe(state, params)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        if self.observation == "vector":
            return spaces.Box(np.zeros(2, np.float32), np.array(self.size, np.float32))
        return super().observation_space

    def global_observation(self, state: LandmarksState, params: LandmarksParams) -> Array:
        """uint8 [3, H, W]: walls, agents, landmarks."""
        landmarks = state.landmark_at[None] >= 0
        return jnp.concatenate([super().global_observation(state, params), landmarks])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (3, *self.size), np.uint8)

    def metrics(self, state: LandmarksState) -> dict[str, Array]:
        return {"hits": state.total(state.hits)} | super().metrics(state)

    def scene(self, state: LandmarksState) -> Scene:
        shared = super().scene(state)
        return shared.replace(
            items=state.landmarks,
            item_kinds=state.landmark_kinds[:-1],
            item_labels=state.landmark_rewards[:-1],
            item_names=LANDMARK_KINDS,
        )

    def early_ending(self, params: LandmarksParams) -> str | None:
        if params.scenarios is None:
            terminal = self.landmark_kind == "terminal" and self.num_landmarks > 0
        else:
            terminal = _TERMINAL in np.asarray(params.scenarios.landmark_kinds)
        return "a terminal landmark ends only the agent that hits it" if terminal else None
