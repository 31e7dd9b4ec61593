"""A planner that looks some steps ahead."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, seed_of
from jaxsim.inputs.values import as_count
from jaxsim.policies.move_costs import as_option, costs_in, fields_of
from jaxsim.policies.steering import Steering
from jaxsim.runtime.callbacks import call_host
from jaxsim.search.costs.cheapest import Fields
from jaxsim.search.costs.poses import action_between
from jaxsim.search.costs.tolls import tolls_of
from jaxsim.search.lookahead.carrying_on import carry_on
from jaxsim.search.lookahead.problem import Memory, Problem, in_steps
from jaxsim.search.lookahead.settings import MAX_WINDOW, SETTINGS
from jaxsim.search.pibt.by_costs import ByCosts
from jaxsim.search.pibt.planner import Planner
from jaxsim.state import TimeStep

_MOST_ROUNDS = 500


class _Carry(NamedTuple):
    costs: Array  # int32 [H, W, 5]
    ways: Fields | Planner  # with one goal each, the PIBT that may take over holds the fields
    plan: Array  # int32 [N, T + 1], as of the last step
    memory: Memory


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
            ways = Planner.create(seed_of(key, Stream.POLICY), guide, world.situation)
        window = self.window or int(max(SETTINGS.horizon))
        plan = jnp.repeat(world.poses[:, None], window + 1, axis=1)
        return _Carry(costs, ways, plan, Memory.create(state.walls, state.present))

    def act(
        self, key: Array, carry: _Carry, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Carry, Array]:
        from jaxsim.search.lookahead import host  # Numba takes long to import

        world, (costs, ways, plan, memory) = Steering.of(state, params), carry
        mask, seed = world.own_mask(ts), seed_of(key, Stream.POLICY)
        now = jnp.where(state.present, world.poses, 0)  # the others may be off the map
        if isinstance(ways, Planner):
            ways, of_pibt = ways.step(seed, world.situation, mask)
            fields = ways.guide.fields
        else:
            tolls = tolls_of(costs + memory.detours, state.walls)
            ways = fields = ways.retarget(tolls, world.goals)
        idle = jnp.zeros_like(state.present) if world.task.idle is None else world.task.idle
        problem = Problem.create(
            fields,
            now,
            reach=plan.shape[1] - 1,
            present=state.present,
            movable=state.present & ts.active,
            allowed=mask.T,
            lifelong=jnp.bool_(world.task.lifelong),
            idle=idle,
            goes_on=world.task.lifelong & ~idle,
        )
        follows_traffic = isinstance(self.costs, str) and self.costs == "traffic"
        host.compile_for(problem)
        search = host.Search(self.window, self.rounds, follows_traffic and world.task.lifelong)
        given = seed, problem, carry_on(problem, plan, now), memory
        plan, memory = call_host(search, given[2:], given)
        actions = action_between(now, plan[:, 1], fields.turns)
        if isinstance(ways, Planner):
            actions = jnp.where(memory.pibt_steps > 0, of_pibt, actions)
        return _Carry(costs, ways, plan, memory), world.as_task_actions(actions, ts)
