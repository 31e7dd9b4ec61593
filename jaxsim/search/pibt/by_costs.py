"""A guide by costs on moves, for agents that step freely and for robots that turn.

A robot may have to turn before it makes its move, and those who follow it wait. All keep their
moves until they have made them. If they chose anew, they might turn to and fro for ever.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.grid import Drive, turned
from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS, UP, WAIT, direction_of, opposite
from jaxsim.grid.collisions import resolve_collisions
from jaxsim.search.costs import poses
from jaxsim.search.costs.cheapest import Fields, difference, is_lost
from jaxsim.search.costs.tolls import FAR, tolls_of
from jaxsim.search.pibt.priorities import demote
from jaxsim.search.pibt.surroundings import Crowd, Surroundings, all_actions, lowest
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import pick


class ByCosts(NamedTuple):
    """In its methods, `now` is the agents' poses, int32 [N]."""

    costs: Array  # int32 [H, W, 5]
    fields: Fields
    promised: Array  # int32 [N]: the move that a robot is turning or waiting for, or else `WAIT`

    @classmethod
    def create(cls, costs: Array, fields: Fields) -> "ByCosts":
        return cls(costs, fields, jnp.full(len(fields.goals), WAIT, jnp.int32))

    def retarget(self, walls: Array, goals: Array) -> tuple["ByCosts", Array]:
        """The guide to `goals` [N, 2] among `walls` [H, W], and whether the walls have changed."""
        fields = self.fields.retarget(tolls_of(self.costs, walls), goals)
        return self._replace(fields=fields), (fields.tolls != self.fields.tolls).any()

    def distances(self, now: Array) -> Array:
        """int32 [N], and 0 for an agent that has no way."""
        return self.fields.distances(now)

    def closer(self, width: int, agents: Array, nodes: Array) -> Array:
        """The sets of the best directions for `agents`, were they on `nodes`."""
        here = stored(poses.pack(nodes // width, nodes % width))
        onward = _onward(self.fields, agents, here)
        least = lowest(onward)
        best = sum(((cost == least) << way for way, cost in enumerate(onward)), jnp.int32(0))
        return jnp.where(_has_nowhere_to_go(self.fields, agents, here), 0, best).astype(jnp.int32)

    def prepare(self, crowd: Crowd, now: Array) -> tuple[Crowd, Array]:
        """The `crowd` with a mask of standard moves, and what each move loses, int32 [5, N]."""
        assert crowd.mask is not None
        mask, priorities = crowd.mask, crowd.priorities
        if self.fields.turns:
            mask = (all_actions() != UP + poses.layer_of(now)) | mask[Drive.FORWARD]
            mask &= (self.promised == WAIT) | (all_actions() == self.promised)
            priorities = demote(priorities, self.promised == WAIT)
        mask &= poses.at(self.fields.tolls, all_actions(), now) < FAR
        return crowd._replace(mask=mask, priorities=priorities), _losses(self.fields, now)

    def carry_out(
        self, moves: Array, crowd: Crowd, around: Surroundings, now: Array, losses: Array
    ) -> tuple["ByCosts", Array, Array]:
        """The next guide, actions [N] for `moves` [N], and how much further each leads, [N]."""
        fields, actions, promised = self.fields, moves, self.promised
        if fields.turns:
            actions = _drive(moves, crowd, around, UP + poses.layer_of(now), losses)
            promised = jnp.where(actions == Drive.FORWARD, WAIT, moves)
        agents = jnp.arange(len(now), dtype=jnp.int32)
        after = stored(pick(poses.choices(now, fields.turns).poses, actions))
        further = difference(stored(fields.at(agents, after)), stored(fields.at(agents, now)))
        return self._replace(promised=promised), actions, further


def _drive(
    moves: Array, crowd: Crowd, around: Surroundings, headings: Array, losses: Array
) -> Array:
    """Actions of `Drive` [N]. A robot goes if it faces its move, and the one ahead goes too."""
    agents = jnp.arange(len(moves), dtype=jnp.int32)
    targets = jnp.where(moves == headings, pick(around.slots, moves), agents)
    goes = resolve_collisions("follow", agents, targets, crowd.present, agents, around.slots.size)
    # A robot that is to stay makes use of the time, and turns toward its best move.
    wanted = jnp.where(moves == WAIT, _best_move(losses, headings), moves)
    left = turned(headings, jnp.int32(Drive.TURN_LEFT)) == wanted
    turn = jnp.where(left, Drive.TURN_LEFT, Drive.TURN_RIGHT)
    stays = jnp.where((wanted == WAIT) | (wanted == headings), Drive.WAIT, turn)
    return jnp.where(goes, Drive.FORWARD, stays).astype(jnp.int32)


def _best_move(losses: Array, headings: Array) -> Array:
    """int32 [N]: the move with the least of `losses` [5, N]. Of equal ones, it is the one ahead."""
    return jnp.where(pick(losses, headings) == lowest(losses), headings, losses.argmin(axis=0))


def _onward(fields: Fields, agents: Array, here: Array) -> Array:
    """int32 [4, ...]: how much dearer each move is than the best way from `here`, turns apart."""
    moves = jnp.expand_dims(jnp.arange(UP, NUM_ACTIONS, dtype=jnp.int32), range(1, 1 + here.ndim))
    there = (
        poses.cell_of(here) + poses.step_of(moves) + (direction_of(moves) if fields.turns else 0)
    )
    tolls = poses.at(fields.tolls, moves, here)
    further = difference(stored(fields.at(agents, there)), stored(fields.at(agents, here)))
    return stored(jnp.where(tolls < FAR, tolls + further, FAR))


def _has_nowhere_to_go(fields: Fields, agents: Array, here: Array) -> Array:
    return (poses.cell_of(here) == fields.goal_of(agents)) | is_lost(fields.at(agents, here))


def _losses(fields: Fields, now: Array) -> Array:
    """int32 [5, N]: what each standard action loses against the cheapest way, with its turns."""
    agents, wait = jnp.arange(len(now), dtype=jnp.int32), poses.at(fields.tolls, WAIT, now)
    moves = _onward(fields, agents, now)
    if fields.turns:
        ways, facing = jnp.arange(NUM_DIRECTIONS)[:, None], poses.layer_of(now)
        moves += wait * jnp.where(ways == facing, 0, jnp.where(ways == opposite(facing), 2, 1))
    waiting = jnp.where(_has_nowhere_to_go(fields, agents, now), 0, wait)
    return stored(jnp.concatenate([waiting[None], moves]))
