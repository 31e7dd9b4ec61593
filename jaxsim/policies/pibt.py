"""PIBT as a policy, on maps that exist only on the device."""

from typing import Any, NamedTuple

from flax import struct
from jax import Array

from jaxsim.bits.random import Stream, seed_of
from jaxsim.grid import Directions
from jaxsim.policies.move_costs import as_option, costs_in, fields_of
from jaxsim.policies.steering import Steering
from jaxsim.search.pibt.by_costs import ByCosts
from jaxsim.search.pibt.by_steps import BySteps
from jaxsim.search.pibt.planner import Planner
from jaxsim.search.queues.rule import Queues
from jaxsim.state import TimeStep


class _Carry(NamedTuple):
    planner: Planner
    queues: Queues | None


class Pibt(struct.PyTreeNode):
    """Priority inheritance with backtracking. It never proposes a move that `follow` stops.

    It plays Pathfinding-v0, Fleet-v0 and tasks like them.

    Attributes:
        costs: Integers [H, W, 5] up to 10,000: the cost of waiting on each cell, and of each move
            out of it. A quarter turn costs as much as a wait, and 0 forbids a move. The names
            "lanes" and "traffic" stand for costs that are made for each episode. By default, all
            are 1.
    """

    costs: Any = None

    def __post_init__(self) -> None:
        vars(self)["costs"] = as_option(self.costs)

    def init(self, key: Array, state: Any, params: Any) -> _Carry:
        world = Steering.of(state, params)
        world.require_goals("pibt")
        guide: BySteps | ByCosts
        if self.costs is None and not world.turns:
            guide = BySteps(Directions.create(state.walls, world.goals))
        else:
            costs = costs_in(self.costs, world)
            guide = ByCosts.create(costs, fields_of(self.costs, costs, world))
        planner = Planner.create(seed_of(key, Stream.POLICY), guide, world.snapshot)
        return _Carry(planner, world.queues())

    def act(
        self, key: Array, carry: _Carry, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Carry, Array]:
        world, queues = Steering.of(state, params).ruled_by(carry.queues, ts)
        seed = seed_of(key, Stream.POLICY)
        planner, actions = carry.planner.step(seed, world.snapshot, world.own_mask(ts))
        return _Carry(planner, queues), world.as_task_actions(actions, ts)
