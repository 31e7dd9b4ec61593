"""What a policy saw, did and earned at each step, as data to learn from."""

from typing import Any, cast

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.batch import Batch
from jaxsim.env import ParamsT, StateT
from jaxsim.policies.rollout import Keep, Play, play_steps
from jaxsim.policy import PolicyLike
from jaxsim.scenarios import Scenario
from jaxsim.state import BatchTimeStep


class Steps(struct.PyTreeNode):
    """The T steps of `collect` in B worlds, as a pytree.

    The first four fields are from before step t, and the rest tell what came of it. An entry is a
    real sample where `active` is true.

    Attributes:
        obs: The observations that `actions` were chosen from, [T, B, N, ...], or a pytree of them.
        action_mask: bool [T, B, N, A]. The actions that were available.
        active: bool [T, B, N]. The agent's action counted.
        time: int32 [T, B]. The steps that the episode had had, so 0 marks its start.
        actions: int32 [T, B, N]. The policy's choices, and 0 for agents that were not active.
        reward: float32 [T, B, N]. What the step paid.
        terminated: bool [T, B, N]. The task has ended this agent, by this step or an earlier one.
        truncated: bool [T, B, N]. The time limit has ended this agent, and the task had not.
        done: bool [T, B]. The episode is over, so `obs[t + 1]` does not continue it.
        outcome: int8 [T, B, N]. What became of each action, as values of `Outcome`.
        kept: The results of `keep`, with a leading axis of length T, or None.
    """

    obs: Any
    action_mask: Array
    active: Array
    time: Array
    actions: Array
    reward: Array
    terminated: Array
    truncated: Array
    done: Array
    outcome: Array
    kept: Any


def collect(
    key: Array,
    batch: Batch[StateT, ParamsT],
    policy: PolicyLike | str,
    params: ParamsT,
    num_steps: int,
    keep: Keep | None = None,
    *,
    scenarios: Scenario | list[Scenario] | None = None,
) -> Steps:
    """Play as `rollout` does with the same key, and return every observation, action and reward.

    Args:
        key: A JAX random key.
        batch: The worlds. Its `autoreset` decides what follows the end of an episode.
        policy: A `Policy`, a JAX function `f(key, obs)`, or a built-in policy's name.
        params: The env's params.
        num_steps: The number T of steps.
        keep: A function `keep(state, ts)` of the batch's state and `BatchTimeStep` after each step,
            for anything else to collect. `ts.final_obs` is what the step led to, before any reset.
        scenarios: A stack or list of B scenarios. World i starts from scenario i, and later
            episodes are drawn from `params`.

    Returns:
        The steps. `obs[t]` is what `actions[t]` was chosen from, starting with the reset's.

    Raises:
        ValueError: `policy` is not a policy or needs another observation, the scenarios do not fit
            the batch, or the steps cannot fit in memory.
    """
    _, steps = play_steps(key, batch, policy, params, num_steps, keep, scenarios, _as_step)
    return cast("Steps", steps)


def _as_step(before: Play, actions: Array, after: BatchTimeStep, kept: Any) -> Steps:
    seen = before.ts
    return Steps(
        obs=seen.obs,
        action_mask=seen.action_mask,
        active=seen.active,
        time=before.state.time,
        actions=jnp.where(seen.active, actions, 0).astype(jnp.int32),
        reward=after.reward,
        terminated=after.terminated,
        truncated=after.truncated,
        done=after.done,
        outcome=after.outcome,
        kept=kept,
    )
