"""What a step takes and gives, for one world."""

from typing import Any

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.grid import Terrain, WindowTable
from jaxsim.inputs.values import INT32_MAX


class State(struct.PyTreeNode):
    """One world at one moment, as a pytree. `state.replace(**changes)` returns a changed copy.

    A task subclasses it to add arrays. Its hooks leave `time`, `timed_out` and `collisions` to the
    base class.

    Attributes:
        time: The number of steps so far, an int32 scalar.
        positions: Each agent's cell, int32 [N, 2].
        used: bool [N], true for the slots that began this episode with an agent.
        present: bool [N], true for the agents on the grid, which block others and are seen.
        terminated: bool [N], true for the agents that the task has ended, and for unused slots. A
            terminated agent may still be present.
        timed_out: Whether the time limit has been reached, a bool scalar.
        outcome: Each agent's `Outcome` in the last step, int8 [N].
        collisions: Each agent's number of `AGENT` outcomes so far, int32 [N].
        info: The task's own arrays [N] about the last step, by name.
        walls: The map, bool [H, W]. Change it with `Env.with_walls`.
        wall_table: The walls, prepared for observations.
        terrain: The walls, prepared for moves.
        scenario_index: Which of `params.scenarios` was drawn, or -1 for any other source.
    """

    time: Array
    positions: Array
    used: Array
    present: Array
    terminated: Array
    timed_out: Array
    outcome: Array
    collisions: Array
    info: dict[str, Array]
    walls: Array
    wall_table: WindowTable
    terrain: Terrain
    scenario_index: Array

    @property
    def active(self) -> Array:
        """The agents that are neither terminated nor truncated, as bool [N]."""
        return ~self.terminated & ~self.timed_out[..., None]

    @property
    def done(self) -> Array:
        """Whether every agent is terminated or truncated, as a bool scalar."""
        return self.timed_out | self.terminated.all(axis=-1)

    def total(self, counts: Array) -> Array:
        """Sum a count over the used slots.

        Args:
            counts: Non-negative integers or bools [N].

        Returns:
            An int32 scalar, which saturates at 2^31 - 1 instead of overflowing.
        """
        counts = jnp.where(self.used, counts, 0)
        wrapped = counts.sum(axis=-1, dtype=jnp.int32)
        rough = (counts >> 8).sum(axis=-1, dtype=jnp.int32)
        return jnp.where((wrapped < 0) | (rough >= 2**23), INT32_MAX, wrapped)


class TimeStep(struct.PyTreeNode):
    """What a reset or a step returns to the agents of one world.

    Attributes:
        obs: The observations [N, ...], or a pytree of them. An agent off the grid sees zeros.
        reward: float32 [N], and 0 for the agents that were not active before the step.
        terminated: bool [N]. The task has ended this agent, or the slot is unused. It stays true.
        truncated: bool [N]. The time limit ended this agent, and the task had not.
        done: A bool scalar. Every agent is terminated or truncated.
        active: bool [N]. The agent's next action counts.
        action_mask: bool [N, A]. The actions that are available to each agent.
        outcome: What became of each agent's action, as int8 [N] values of `Outcome`.
        info: The task's own arrays [N], by name.
    """

    obs: Any
    reward: Array
    terminated: Array
    truncated: Array
    done: Array
    active: Array
    action_mask: Array
    outcome: Array
    info: dict[str, Array]


class BatchTimeStep(TimeStep):
    """A `TimeStep` with a leading world axis, and each world's values from before any auto-reset.

    Under your own `jit`, these three fields cost nothing unless you use them.

    Attributes:
        final_obs: The observations after the step and before any reset, [B, N, ...].
        final_state: The states at that moment.
        metrics: The task's metrics of `final_state`, each [B].
    """

    final_obs: Any
    final_state: Any
    metrics: dict[str, Array]
