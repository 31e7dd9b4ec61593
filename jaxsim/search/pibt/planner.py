"""PIBT through an episode, in which goals and walls may change."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.search.costs import poses
from jaxsim.search.distances.graph import cell_neighbours
from jaxsim.search.pibt.corridors import Roads, survey
from jaxsim.search.pibt.preferences import preferring, score_actions, scores_by_liking
from jaxsim.search.pibt.priorities import Standing, demote
from jaxsim.search.pibt.step import pibt_step
from jaxsim.search.pibt.surroundings import Crowd, look_around
from jaxsim.search.pibt.swaps import plan_swaps
from jaxsim.search.queues.rule import Ruling
from jaxsim.xla.indexing import flat_cells, take
from jaxsim.xla.restart import restart_where


class Snapshot(NamedTuple):
    """One world, in one step."""

    walls: Array  # bool [H, W]
    poses: Array  # int32 [N]
    goals: Array  # int32 [N, 2]
    present: Array  # bool [N]
    ruling: Ruling | None  # if the task is lifelong

    def crowd(self, priorities: Array, mask: Array) -> Crowd:
        width = self.walls.shape[1]
        nodes = poses.row_of(self.poses) * width + poses.col_of(self.poses)
        return Crowd(nodes, flat_cells(self.goals, width), self.present, priorities, mask)


class Planner(NamedTuple):
    guide: Any  # `BySteps` or `ByCosts`, which knows the ways to the goals
    roads: Roads
    goals: Array  # int32 [N]: nodes, as of the last step
    standing: Standing

    @classmethod
    def create(cls, seed: Array, guide: Any, now: Snapshot) -> "Planner":
        goals = flat_cells(now.goals, now.walls.shape[1])
        standing = Standing.create(seed, guide.distances(now.poses))
        return cls(guide, _roads(now.walls), goals, standing)

    def step(
        self, seed: Array, now: Snapshot, mask: Array, liking: Array | None = None
    ) -> tuple["Planner", Array]:
        """Actions [N] that `mask` allows. A policy's `liking` [5, N] replaces PIBT's scores."""
        guide, walls_changed = self.guide.retarget(now.walls, now.goals)
        roads = restart_where(walls_changed, _roads, now.walls, self.roads)
        crowd = now.crowd(self.standing.priorities, mask)
        ruling, waiting = now.ruling, False if now.ruling is None else now.ruling.waiting
        arrived = (crowd.nodes == self.goals) | waiting
        standing = self.standing.before_step(arrived, crowd.goals != self.goals)
        if ruling is not None:
            standing = standing._replace(priorities=demote(standing.priorities, ~ruling.leaving))
        crowd, losses = guide.prepare(crowd._replace(priorities=standing.priorities), now.poses)
        if ruling is not None:
            crowd = crowd._replace(mask=ruling.without_waits(crowd.mask))

        def closer(agents: Array, nodes: Array) -> Array:
            ways = guide.closer(now.walls.shape[1], agents, nodes)
            return ways if ruling is None else jnp.where(take(ruling.waiting, agents), 0, ways)

        around = look_around(roads.neighbours, closer, crowd)
        restless, careless = standing.restless(seed + 1, around), standing.careless(around)
        # Retreats go by directions alone. By costs, a wait could pass for the way back.
        scores = own = score_actions(seed, around, restless, careless)
        if losses is not None:
            scores = score_actions(seed, around, restless, careless, losses)
        if liking is not None:
            led = restless if ruling is None else restless | ruling.sent_out
            scores = jnp.where(led, own, scores_by_liking(around, liking))
        scores = jnp.where(waiting, own, scores)
        if ruling is not None:
            scores = preferring(ruling.restricted(around.allowed), scores)
        scores, bids = plan_swaps(roads, crowd, around, scores, own, lifelong=ruling is not None)
        moves = pibt_step(crowd, around, scores, bids)

        guide, actions, further = guide.carry_out(moves, crowd, around, now.poses, losses)
        standing = standing.after_step(further, on_goal=(crowd.nodes == crowd.goals) | waiting)
        return Planner(guide, roads, crowd.goals, standing), actions


def _roads(walls: Array) -> Roads:
    return survey(cell_neighbours(walls))
