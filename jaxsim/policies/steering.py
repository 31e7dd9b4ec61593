"""Between a planner, which thinks in the standard actions or in `Drive`, and those of a task."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.briefing import Briefing
from jaxsim.grid import Drive, forward_moves
from jaxsim.grid.actions import MOVES, NUM_ACTIONS, UP
from jaxsim.search.costs.poses import pack
from jaxsim.search.pibt.planner import Snapshot
from jaxsim.search.queues.rule import Queues, Ruling
from jaxsim.state import State, TimeStep
from jaxsim.xla.indexing import pick

STANDARD_MOVES = tuple(map(tuple, MOVES[:NUM_ACTIONS].tolist()))


class Steering(NamedTuple):
    """One world, as a planner sees it through the task's `Briefing`."""

    state: State
    task: Briefing
    goals: Any  # int32 [N, 2], where an idle agent's is its own cell. None if the task has none.
    ruling: Ruling | None = None  # what the rule for single lanes says, once it has been asked

    @classmethod
    def of(cls, state: State, params: Any) -> "Steering":
        task: Briefing = params._env.briefing(state)
        if task.moves is None and task.headings is None:
            raise ValueError(
                "planners need actions that are fixed moves, or those of grid.Drive with "
                "`headings` in the task's `briefing`. They cannot tell what this task's actions do"
            )
        goals = task.goals
        if goals is not None and task.idle is not None:
            goals = jnp.where(task.idle[:, None], state.positions, goals)
        return cls(state, task, goals)

    def queues(self) -> Queues | None:
        """What the rule for single lanes starts with. Only agents that go on to new goals queue."""
        if self.goals is None or not self.task.lifelong:
            return None
        return Queues.create(self.state.walls)

    def ruled_by(self, queues: Queues | None, ts: TimeStep) -> tuple["Steering", Queues | None]:
        """This world under the rule for single lanes, and the `queues` for the next step."""
        if queues is None:
            return self, None
        state, queues = self.state, queues.among(self.state.walls)
        ruling = queues.ruling(state.positions, self.goals, state.present & ts.active, self.idle)
        return self._replace(goals=ruling.goals, ruling=ruling), queues

    @property
    def idle(self) -> Array:
        """bool [N]: the agents with nowhere to go."""
        idle = jnp.zeros_like(self.state.present) if self.task.idle is None else self.task.idle
        return idle if self.ruling is None else idle & ~self.ruling.sent_out

    @property
    def turns(self) -> bool:
        """Whether the first actions are those of `Drive`, and not fixed moves."""
        return self.task.headings is not None

    @property
    def poses(self) -> Array:
        """int32 [N]."""
        cells, headings = self.state.positions, self.task.headings
        layers = 0 if headings is None else headings - UP
        return jnp.asarray(pack(cells[:, 0], cells[:, 1], layers), jnp.int32)

    @property
    def snapshot(self) -> Snapshot:
        """In a task with no goals, each agent's is its own cell."""
        goals = self.state.positions if self.goals is None else self.goals
        return Snapshot(self.state.walls, self.poses, goals, self.state.present, self.ruling)

    def require_following(self, planner: str) -> None:
        if (rule := self.task.collisions) not in ("follow", "none"):
            raise ValueError(
                f"{planner} lets agents follow each other, so it needs collisions='follow', "
                f"and this task has {rule!r}"
            )

    def require_goals(self, policy: str) -> None:
        """This refuses a task that the planner named `policy` cannot play."""
        if self.goals is None:
            cause = f"the {policy} policy needs a task whose agents have goals"
            raise ValueError(f"{cause}, and whose hook `briefing` gives them")
        for step in () if self.turns else STANDARD_MOVES:
            if step not in self._moves:
                raise ValueError(
                    f"the {policy} policy needs actions that go one cell up, down, left and "
                    f"right, but none of this task's moves is {step}"
                )
        self._require_no_other_moves(f"the {policy} policy")

    def require_standard_moves(self, planner: str) -> None:
        self.require_following(planner)
        self._require_no_other_moves(planner)

    def _require_no_other_moves(self, planner: str) -> None:
        """A planner that passed over them would find dearer ways than the task has."""
        for step in () if self.turns else set(self._moves) - set(STANDARD_MOVES):
            raise ValueError(
                f"{planner} needs moves that go one cell up, down, left or right, "
                f"but one of this task's is {step}"
            )

    def own_mask(self, ts: TimeStep) -> Array:
        """bool [5, N], or [4, N] for robots that turn: the planner's actions that are allowed."""
        wait, *others = (ts.action_mask[:, action] for action in self._actions_of_task)
        return jnp.stack([wait, *(allowed & ts.active for allowed in others)])

    def as_task_actions(self, actions: Array, ts: TimeStep) -> Array:
        """int32 [N], from a planner's `actions` [N]. A masked wait becomes an allowed action."""
        own = pick(np.array(self._actions_of_task, np.int32), actions)
        allowed = pick(self.own_mask(ts), actions)
        return jnp.where(allowed, own, ts.action_mask.argmax(axis=1)).astype(jnp.int32)

    def standard_moves(self, ts: TimeStep) -> Array:
        """int32 [A, N]: the standard action that makes the same step as each of the task's."""
        if self.task.headings is not None:
            return forward_moves(self.task.headings, jnp.arange(ts.action_mask.shape[1])[:, None])
        moves = np.array([STANDARD_MOVES.index(step) for step in self._moves], np.int32)
        return jnp.broadcast_to(moves[:, None], ts.action_mask.T.shape)

    @property
    def _moves(self) -> tuple[tuple[int, ...], ...]:
        return self.task.moves or ()

    @property
    def _actions_of_task(self) -> list[int]:
        """For each of a planner's actions, the task's first one that does the same."""
        return list(Drive) if self.turns else [self._moves.index(step) for step in STANDARD_MOVES]
