"""Runners among landmarks that pay, block or end them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import ArrayLike

from jaxsim import Env, Outcome, Params, Scenario, Scene, State, grid
from jaxsim.scenarios import LANDMARK_KINDS

from .unread import refuse_unread

_SOLID, _TERMINAL = LANDMARK_KINDS.index("solid"), LANDMARK_KINDS.index("terminal")
_EVENTS = tuple(f"hit a {kind} landmark" for kind in LANDMARK_KINDS)


class LandmarksParams(Params):
    """The params of Landmarks-v0.

    Attributes:
        landmark_reward: The reward of the drawn landmarks. A scenario gives its own.
    """

    boundary_reward: ArrayLike = -0.5
    density: ArrayLike = 0.0
    landmark_reward: ArrayLike = 1.0


class LandmarksState(State):
    """The state of Landmarks-v0.

    Attributes:
        landmarks: Their cells, int32 [L, 2].
        landmark_rewards: float32 [L + 1]. The last is 0, so that the index -1 finds no reward.
        landmark_kinds: int32 [L + 1]: an index into `LANDMARK_KINDS`, or -1 for none.
        landmark_at: int32 [H, W]: the lowest index of a landmark on each cell, or -1.
        landmark_table: The landmarks, prepared for observations.
        hits: Each agent's number of hits so far, int32 [N].
    """

    landmarks: Array
    landmark_rewards: Array
    landmark_kinds: Array
    landmark_at: Array
    landmark_table: grid.WindowTable
    hits: Array


class Landmarks(Env[LandmarksState, LandmarksParams]):
    """Run in eight directions among landmarks that pay, block the way or end the run.

    Attributes:
        num_landmarks: The number L of landmarks.
        landmark_kind: The kind of the drawn landmarks: "marker", "solid" or "terminal".
    """

    collisions: str = "none"
    num_landmarks: int = 8
    landmark_kind: str = "marker"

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

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        refuse_unread(self, stack, "landmarks")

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
        state = state.replace(
            terrain=_terrain(state, cells, kinds, self.moves),
            info={"landmark": jnp.full(self.num_agents, -1, jnp.int32)},
        )
        return LandmarksState(
            **vars(state),
            landmarks=cells,
            landmark_rewards=jnp.pad(scenario.landmark_rewards, (0, 1)),
            landmark_kinds=jnp.pad(kinds, (0, 1), constant_values=-1),
            landmark_at=jnp.where(lowest < count, lowest, -1),
            landmark_table=grid.WindowTable.create(lowest < count, self.window_view.reach),
            hits=jnp.zeros(self.num_agents, jnp.int32),
        )

    def move(
        self, key: Array, state: LandmarksState, actions: Array, params: LandmarksParams
    ) -> LandmarksState:
        return _hit_landmarks(state, actions, super().move(key, state, actions, params))

    def with_walls(self, state: LandmarksState, walls: Array) -> LandmarksState:
        state = super().with_walls(state, walls)
        kinds = state.landmark_kinds[:-1]
        return state.replace(terrain=_terrain(state, state.landmarks, kinds, self.moves))

    def reward(
        self, before: LandmarksState, actions: Array, after: LandmarksState, params: LandmarksParams
    ) -> Array:
        landmark = after.landmark_rewards[after.info["landmark"]]
        return super().reward(before, actions, after, params) + landmark

    def window_layers(self, state: LandmarksState) -> list[grid.Layer]:
        return [*super().window_layers(state), grid.Layer(state.landmark_table)]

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
            item_label_name="reward",
            events=state.landmark_kinds[state.info["landmark"]],
            event_names=_EVENTS,
        )

    def early_ending(self, params: LandmarksParams) -> str | None:
        if params.scenarios is None:
            terminal = self.landmark_kind == "terminal" and self.num_landmarks > 0
        else:
            terminal = _TERMINAL in np.asarray(params.scenarios.landmark_kinds)
        return "a terminal landmark ends only the agent that hits it" if terminal else None


def _terrain(state: State, cells: Array, kinds: Array, moves: ArrayLike) -> grid.Terrain:
    """The solid ones among the landmarks on `cells` [L, 2] stop a move as walls do."""
    height, width = state.walls.shape
    solid = grid.occupancy(cells, kinds == _SOLID, (height, width))
    return grid.Terrain.create(state.walls | solid, moves, state.terrain.size)


def _hit_landmarks(before: LandmarksState, actions: Array, moved: LandmarksState) -> LandmarksState:
    """An agent hits the landmark that it enters or bumps into. A terminal one ends it."""
    aimed, _ = before.terrain.aim(before.positions, actions)
    bumped = moved.outcome == Outcome.WALL
    touched = bumped | ~grid.same_cell(moved.positions, before.positions)
    hit = jnp.where(touched, before.landmark_at[aimed[:, 0], aimed[:, 1]], -1)
    ended = before.landmark_kinds[hit] == _TERMINAL
    return moved.replace(
        info={"landmark": hit},
        hits=before.hits + (hit >= 0),
        terminated=before.terminated | ended,
        present=before.present & ~ended,
    )
