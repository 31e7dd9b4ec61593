"""A planner that looks some steps ahead."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, seed_of
from jaxsim.grid import Drive, turned
from jaxsim.grid.actions import NUM_ACTIONS, UP, WAIT
from jaxsim.inputs.values import as_count
from jaxsim.policies.move_costs import as_option, costs_in, fields_of
from jaxsim.policies.steering import Steering
from jaxsim.runtime.callbacks import call_host
from jaxsim.search.costs.cheapest import Fields, difference
from jaxsim.search.costs.poses import action_between, at, cell_of, choices, layer_of
from jaxsim.search.costs.tolls import FAR, tolls_of
from jaxsim.search.lookahead.carrying_on import carry_on
from jaxsim.search.lookahead.problem import Memory, Problem, in_steps
from jaxsim.search.lookahead.settings import MAX_WINDOW, SETTINGS
from jaxsim.search.pibt.by_costs import ByCosts
from jaxsim.search.pibt.planner import Planner
from jaxsim.search.queues.rule import Queues, Ruling
from jaxsim.state import TimeStep
from jaxsim.xla.indexing import pick

_MOST_ROUNDS = 500


class _Carry(NamedTuple):
    costs: Array  # int32 [H, W, 5]
    ways: Fields | Planner  # with one goal each, the PIBT that may take over holds the fields
    plan: Array  # int32 [N, T + 1], as of the last step
    memory: Memory
    queues: Queues | None


class Lookahead(struct.PyTreeNode):
    """A planner that keeps a plan of the next steps for all agents, and plays its first.

    It never proposes a conflict, and it recovers from delays. It plays any task whose agents have
    goals. It searches on the host, so a program that plays it cannot be exported.

    Attributes:
        costs: The costs of moves, as for `Pibt`.
        window: How many steps a plan covers, from 2 to 30. By default it follows the crowding that
            is measured in the episode, from 15 on an open floor to 4 on a packed one.
        rounds: The effort: how many attempts of each kind are made in a step, for each agent. By
            default it is 80 for up to 100 agents, and falls to 2 for thousands.
    """

    costs: Any = "traffic"
    window: int | None = struct.field(pytree_node=False, default=None)
    rounds: int | None = struct.field(pytree_node=False, default=None)

    def __post_init__(self) -> None:
        vars(self)["costs"] = as_option(self.costs)
        if self.window is not None:
            vars(self)["window"] = as_count("window", self.window, 2, MAX_WINDOW)
        if self.rounds is not None:
            vars(self)["rounds"] = as_count("rounds", self.rounds, 1, _MOST_ROUNDS)

    def init(self, key: Array, state: Any, params: Any) -> _Carry:
        world = Steering.of(state, params)
        world.require_goals("lookahead")
        world.require_following("the lookahead policy")
        costs = in_steps(costs_in(self.costs, world), state.walls)
        fields = fields_of(self.costs, costs, world, goes_on=world.task.lifelong)
        ways: Fields | Planner = fields
        if not world.task.lifelong:
            guide = ByCosts.create(costs, fields)
            ways = Planner.create(seed_of(key, Stream.POLICY), guide, world.snapshot)
        window = self.window or int(max(SETTINGS.horizon))
        plan = jnp.repeat(world.poses[:, None], window + 1, axis=1)
        return _Carry(costs, ways, plan, Memory.create(state.walls, state.present), world.queues())

    def act(
        self, key: Array, carry: _Carry, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Carry, Array]:
        from jaxsim.search.lookahead import host  # Numba takes long to import

        costs, ways, plan, memory, queues = carry
        world, queues = Steering.of(state, params).ruled_by(queues, ts)
        mask, seed = world.own_mask(ts), seed_of(key, Stream.POLICY)
        now = jnp.where(state.present, world.poses, 0)  # the others may be off the map
        if isinstance(ways, Planner):
            ways, of_pibt = ways.step(seed, world.snapshot, mask)
            fields = ways.guide.fields
        else:
            tolls = tolls_of(costs + memory.detours, state.walls)
            ways = fields = ways.retarget(tolls, world.goals)
        waiting = leaving = jnp.zeros_like(state.present)
        if world.ruling is not None:
            waiting, leaving = world.ruling.waiting, world.ruling.leaving
            # A plan can put off what it may not do now, so only a way that is free is enforced.
            mask &= _allowed_by(world.ruling, fields, now) | ~world.ruling.can_clear
        idle = world.idle | waiting
        problem = Problem.create(
            fields,
            now,
            reach=plan.shape[1] - 1,
            waiting=waiting,
            leaving=leaving,
            present=state.present,
            movable=state.present & ts.active,
            allowed=mask.T,
            lifelong=jnp.bool_(world.task.lifelong),
            idle=idle,
            goes_on=world.task.lifelong & ~idle,
        )
        follows_traffic = isinstance(self.costs, str) and self.costs == "traffic"
        host.compile_for(problem)
        improve = host.Improver(self.window, self.rounds, follows_traffic and world.task.lifelong)
        given = seed, problem, carry_on(problem, plan, now), memory
        plan, memory = call_host(improve, given[2:], given)
        if fields.turns and world.ruling is not None:
            plan = _turned_onward(plan, fields, waiting, mask)
        actions = action_between(now, plan[:, 1], fields.turns)
        if isinstance(ways, Planner):
            actions = jnp.where(memory.pibt_steps > 0, of_pibt, actions)
        return _Carry(costs, ways, plan, memory, queues), world.as_task_actions(actions, ts)


def _allowed_by(ruling: Ruling, fields: Fields, now: Array) -> Array:
    """bool [A, N]: the actions that are left to agents with the poses `now` [N]."""
    moves = ruling.restricted(at(fields.tolls, jnp.arange(NUM_ACTIONS)[:, None], now) < FAR)
    if not fields.turns:
        return moves
    # A robot that may not wait drives off, or else takes the shortest turn that lets it.
    actions = jnp.arange(len(Drive), dtype=jnp.int32)[:, None]
    faces_a_way = jnp.stack([pick(moves, each) for each in turned(UP + layer_of(now), actions)])
    drives, is_turn = (
        faces_a_way[Drive.FORWARD],
        (actions != Drive.WAIT) & (actions != Drive.FORWARD),
    )
    turns = is_turn & ~drives & (faces_a_way | ~faces_a_way.any(axis=0))
    return jnp.where(actions == Drive.FORWARD, drives, moves[WAIT] | turns)


def _turned_onward(plan: Array, fields: Fields, waiting: Array, mask: Array) -> Array:
    """`plan`, but robots that are `waiting` [N] and stay in it turn to where they will go."""
    now, agents = plan[:, 0], jnp.arange(len(plan), dtype=jnp.int32)
    options = choices(now, turns=True).poses
    options = jnp.where(mask & (cell_of(options) == cell_of(now)), options, now)
    best = pick(options, difference(fields.at(agents, options), fields.at(agents, now)).argmin(0))
    stays = waiting & (cell_of(plan) == cell_of(now)[:, None]).all(axis=1)
    return plan.at[:, 1:].set(jnp.where(stays[:, None], best[:, None], plan[:, 1:]))
