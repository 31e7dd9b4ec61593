"""An agent that was written for POGEMA, as a policy."""

import itertools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxsim.hosted import Hosted, call_for_all_worlds
from jaxsim.pogema.observations import PlainWorld, add_first_news, observations
from jaxsim.policies.steering import STANDARD_MOVES, Steering
from jaxsim.state import TimeStep
from jaxsim.task_base.arguments import as_actions

_NEW = 0  # the ticket of an episode that has no agent yet
# Compiled code tells nobody of a reset, so an agent that these many calls have passed over is gone.
_MOST_IDLE_CALLS = 1024


class Agents:
    """The agent of each episode under way. Compiled code knows it by a ticket."""

    def __init__(self, make_agent: Callable[[], Any]) -> None:
        self.lock = threading.Lock()  # each device calls from a thread of its own
        self.make_agent, self._tickets, self._calls = make_agent, itertools.count(_NEW + 1), 0
        self._held: dict[int, tuple[Any, int]] = {}  # with the last call that used it

    @property
    def _content(self) -> Any:
        return self.make_agent

    def begin_call(self) -> None:
        self._calls += 1
        oldest = self._calls - _MOST_IDLE_CALLS
        self._held = {ticket: held for ticket, held in self._held.items() if held[1] >= oldest}

    def take(self, ticket: int) -> tuple[int, Any]:
        if ticket == _NEW:
            agent = self.make_agent()
            if hasattr(agent, "reset_states"):  # as POGEMA's own runner calls it
                agent.reset_states()
            return next(self._tickets), agent
        if ticket not in self._held:
            raise ValueError("this episode's agent is gone: give each env its own from_pogema")
        return ticket, self._held.pop(ticket)[0]

    def keep(self, ticket: int, agent: Any) -> None:
        self._held[ticket] = agent, self._calls

    def drop(self, ticket: int) -> None:
        self._held.pop(ticket, None)


class _Carry(NamedTuple):
    ticket: Array  # int32 []
    starts: Array  # int32 [N, 2]
    last_positions: Array  # int32 [N, 2]


class PogemaPolicy(Hosted):
    agents: Agents = struct.field(pytree_node=False)
    observation_type: str = struct.field(pytree_node=False)
    obs_radius: int = struct.field(pytree_node=False)

    @property
    def __name__(self) -> str:
        return str(getattr(self.agents.make_agent, "__name__", "pogema"))

    def init(self, key: Array, state: Any, params: Any) -> _Carry:
        task = Steering.of(state, params).task
        if task.goals is None or task.moves != STANDARD_MOVES:
            raise ValueError("a POGEMA agent needs a task with goals and Pathfinding's five moves")
        return _Carry(jnp.int32(_NEW), state.positions, state.positions)

    def act(
        self, key: Array, carry: _Carry, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Carry, Array]:
        world = Steering.of(state, params)
        last = carry.last_positions if world.task.collisions == "follow" else None
        now = PlainWorld(
            state.walls, carry.starts, world.goals, state.positions, state.present, last
        )
        # In steps, from this one on.
        left = jnp.where(state.done, 0, params.max_steps - state.time)
        source = getattr(state, "next_goals", None)
        lists = source and (source._lists, source._offsets)
        given = carry.ticket, left, state.terrain.size, state.used, now, lists
        like = carry.ticket, jnp.zeros(len(state.used), jnp.int32)
        ticket, actions = call_for_all_worlds(self._ask_all, like, key, given)
        return _Carry(ticket, carry.starts, state.positions), actions

    def _ask_all(self, words: Any, given: Any) -> Any:
        tickets, lefts, sizes, used, worlds, lists = given
        actions = np.zeros(used.shape, np.int32)
        with self.agents.lock:
            self.agents.begin_call()
            for index in np.flatnonzero(lefts).tolist():
                own, ticket = used[index], int(tickets[index])
                now = _without_padding(worlds, index, sizes[index], own)
                tickets[index], agent = self.agents.take(ticket)
                seen = observations(now, self.observation_type, self.obs_radius)
                if ticket == _NEW and self.observation_type != "default":
                    goals = lists and np.split(lists[0][index], lists[1][index])[1:-1]
                    goals = goals and list(itertools.compress(goals, own))
                    add_first_news(seen, int(lefts[index]), goals, self.obs_radius)
                chosen = agent.act(seen)
                actions[index, own] = as_actions(np.asarray(chosen), (int(own.sum()),))
                self.agents.keep(int(tickets[index]), agent)
            for ticket in tickets[lefts <= 1].tolist():
                self.agents.drop(ticket)
        return tickets, actions


def _without_padding(worlds: PlainWorld, index: int, size: Any, used: Any) -> PlainWorld:
    team = (None if part is None else part[index, used] for part in worlds[1:])
    return PlainWorld(worlds.walls[index, : size[0], : size[1]], *team)
