"""Chasers and runners among walls."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax import Array
from jax.typing import ArrayLike

from jaxsim import Env, Params, Scenario, Scene, State, grid

from .teams import check_teams
from .unread import refuse_unread

_EVENTS = ("tagged", "tagged a runner")


class TagParams(Params):
    """The params of Tag-v0.

    Attributes:
        chaser_share: The share of the agents in use that are chasers, unless a scenario has teams.
        tag_reward: What a tagged runner loses, and its chasers share.
    """

    max_steps: ArrayLike = 64
    density: ArrayLike = 0.2
    chaser_share: ArrayLike = 0.25
    tag_reward: ArrayLike = 1.0


class TagState(State):
    """The state of Tag-v0.

    Attributes:
        chasers: bool [N], true for the chasers.
        tags: float32 [N], of the last step: -1 for a tagged runner, and each chaser's part.
    """

    chasers: Array
    tags: Array


class Tag(Env[TagState, TagParams]):
    """Chasers tag the runners beside them, and are paid what the runners lose."""

    params_type = TagParams
    team_names = ("runner", "chaser")
    choices = {"observation": ("window", "none")}
    limits = {"chaser_share": (0, 1), "num_agents": (2, Env.limits["num_agents"][1])}

    def check_scenarios(self, stack: Scenario) -> None:
        super().check_scenarios(stack)
        check_teams(stack, Tag.team_names)
        refuse_unread(self, stack, "teams")

    def start(self, key: Array, scenario: Scenario, state: State, params: TagParams) -> TagState:
        if "teams" in scenario.extras:
            chasers = scenario.extra("teams", self.num_agents) == 1
        else:
            chasers = _first_slots(state, params.chaser_share)
        state = state.replace(info={"team": chasers.astype(jnp.int32)})
        tags = jnp.zeros(self.num_agents, jnp.float32)
        return TagState(**vars(state), chasers=chasers, tags=tags)

    def move(self, key: Array, state: TagState, actions: Array, params: TagParams) -> TagState:
        state = super().move(key, state, actions, params)
        # Where agents may share a cell, that is within reach too.
        reach = grid.MOVES[:5] if self.collisions == "none" else grid.MOVES[1:5]
        return _tag(state, self.size, reach)

    def reward(self, before: TagState, actions: Array, after: TagState, params: TagParams) -> Array:
        return super().reward(before, actions, after, params) + params.tag_reward * after.tags

    def window_layers(self, state: TagState) -> list[grid.Layer]:
        distinct = self.collisions != "none"
        teams = [
            grid.Layer.of_agents(state.positions, team, self.size, distinct=distinct)
            for team in _teams(state)
        ]
        return [grid.Layer(state.wall_table), *teams, grid.Layer.filled(state.chasers)]

    @property
    def num_channels(self) -> int:
        return 4

    def global_observation(self, state: TagState, params: TagParams) -> Array:
        """uint8 [3, H, W]: walls, chasers, runners."""
        return jnp.stack([state.walls.astype(jnp.uint8), *_planes(state, self.size)])

    @property
    def global_space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (3, *self.size), np.uint8)

    def metrics(self, state: TagState) -> dict[str, Array]:
        tagged, runners = state.total(~state.present), state.total(~state.chasers)
        share = jnp.where(runners > 0, tagged / jnp.maximum(runners, 1), jnp.nan)
        return {"tagged": share} | super().metrics(state)

    def team_indices(self, state: TagState) -> Array:
        return state.chasers.astype(jnp.int32)

    def scene(self, state: TagState) -> Scene:
        shared = super().scene(state)
        return shared.replace(
            events=jnp.select([state.tags < 0, state.tags > 0], [0, 1], -1),
            event_names=_EVENTS,
            counts=state.total(state.present & ~state.chasers)[None],
            count_names=("runners left",),
        )

    def early_ending(self, params: TagParams) -> str | None:
        return "a runner ends as soon as it is tagged"


def _teams(state: TagState) -> tuple[Array, Array]:
    """bool [N] each: the chasers and the runners that are on the grid."""
    return state.present & state.chasers, state.present & ~state.chasers


def _first_slots(state: State, share: ArrayLike) -> Array:
    """bool [N]: a `share` of the agents in use, but at least one, and not all."""
    agents = state.total(state.used)
    count = jnp.round(share * agents).astype(jnp.int32)
    return jnp.arange(len(state.used)) < jnp.maximum(jnp.minimum(count, agents - 1), 1)


def _tag(state: TagState, size: tuple[int, int], reach: ArrayLike) -> TagState:
    """End the runners within `reach` [S, 2] of a chaser, and the chasers if no runner is left."""
    chasers, runners = _teams(state)
    taggers = grid.sum_near(state.positions, chasers.astype(jnp.int32), size, reach)
    tagged = runners & (taggers > 0)
    parts = jnp.where(tagged, 1 / jnp.maximum(taggers, 1), 0)
    won = grid.sum_near(state.positions, parts, size, reach)
    return state.replace(
        tags=jnp.where(chasers, won, -tagged.astype(jnp.float32)),
        present=state.present & ~tagged,
        terminated=state.terminated | tagged | (tagged == runners).all(),
    )


def _planes(state: TagState, size: tuple[int, int]) -> list[Array]:
    """uint8 [H, W] each: the cells of the chasers, and those of the runners."""
    return [grid.occupancy(state.positions, team.astype(jnp.uint8), size) for team in _teams(state)]
