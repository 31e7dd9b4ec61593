"""A policy playing a batch."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import jax
from flax import struct
from jax import Array, lax

from jaxsim.batch import Batch
from jaxsim.env import Env, ParamsT, StateT
from jaxsim.inputs.values import as_count
from jaxsim.params import _fitted_stack, _played_in
from jaxsim.policies.built_in import as_built_in_or_policy
from jaxsim.policies.checkpoint_checks import require_observation
from jaxsim.policy import Policy, PolicyLike
from jaxsim.runtime.compilations import make_room_to_compile
from jaxsim.runtime.memory import call_if_it_fits, require_memory
from jaxsim.scenarios import Scenario
from jaxsim.scenarios.stacking import as_stack
from jaxsim.sharding import WorldMapper, step_all
from jaxsim.state import BatchTimeStep, TimeStep
from jaxsim.task_base.arguments import as_actions, require_params
from jaxsim.xla.keys import split
from jaxsim.xla.restart import restart_where, start_all

Keep = Callable[[Any, BatchTimeStep], Any]


class Play(NamedTuple):
    """All that passes from one step of a rollout to the next. Each leaf has a world axis."""

    state: Any
    ts: TimeStep
    carry: Any


# From the play before a step, its actions, its time step and what `keep` gave, to what is stacked.
Record = Callable[[Play, Array, BatchTimeStep, Any], Any]


class _Typed(struct.PyTreeNode):
    """A policy whose classes are part of its tree structure.

    JAX takes the structures of two dataclasses with like fields for equal, and only hashes them
    apart. Its caches would now and then play `greedy` in place of `pibt`.
    """

    policy: Policy
    structure: int = struct.field(pytree_node=False)

    def init(self, *args: Any) -> Any:
        return self.policy.init(*args)

    def act(self, key: Array, carry: Any, state: Any, ts: TimeStep, params: Any) -> Any:
        carry, actions = self.policy.act(key, carry, state, ts, params)
        return carry, as_actions(actions, ts.active.shape)


def resolve_policy(policy: PolicyLike | str, env: Env[Any, Any] | None = None) -> Policy:
    """What compiled code takes. It is checked against `env`, if that is given."""
    policy = as_built_in_or_policy(policy)
    if env is not None:
        require_observation(policy, env)
    return cast("Policy", _Typed(policy, hash(jax.tree.structure(policy))))


def rollout(
    key: Array,
    batch: Batch[StateT, ParamsT],
    policy: PolicyLike | str,
    params: ParamsT,
    num_steps: int,
    keep: Keep | None = None,
    *,
    scenarios: Scenario | list[Scenario] | None = None,
) -> tuple[StateT, Any]:
    """Reset a batch and play a policy in it, in one compiled call.

    Args:
        key: A JAX random key.
        batch: The worlds. Its `autoreset` decides what follows the end of an episode.
        policy: A `Policy`, a JAX function `f(key, obs)` that returns one world's actions [N], or
            one of the names "random", "greedy", "pibt" and "lookahead".
        params: The env's params.
        num_steps: The number T of steps.
        keep: A function `keep(state, ts)` of the batch's state and `BatchTimeStep` after each step,
            which returns the pytree to collect. Each new function compiles again.
        scenarios: A stack or list of B scenarios. World i starts from scenario i, and later
            episodes are drawn from `params`.

    Returns:
        The last state, and the results of `keep` stacked on a leading axis of length T. Without
        `keep`, the second value is None.

    Raises:
        ValueError: `policy` is not a policy or needs another observation, the scenarios do not fit
            the batch, or the job cannot fit in memory.
    """
    played = play_steps(key, batch, policy, params, num_steps, keep, scenarios, None)
    return cast("tuple[StateT, Any]", played)


def play_steps(
    key: Array,
    batch: Batch[Any, Any],
    policy: PolicyLike | str,
    params: Any,
    num_steps: int,
    keep: Keep | None,
    scenarios: Any,
    record: Record | None,
) -> Any:
    """Check a user's arguments, and play. It gives the last state and each step's record."""
    if not isinstance(batch, Batch):
        raise ValueError(f"expected a jaxsim.Batch(env, num_worlds), got {type(batch).__name__}")
    num_steps = as_count("num_steps", num_steps, 0)
    make_room_to_compile()
    stack = None if scenarios is None else _one_for_each_world(batch, params, scenarios)
    args = key, resolve_policy(policy, batch.env), params, stack, batch, num_steps, keep, record
    return call_if_it_fits(f"{batch.num_worlds:,} worlds", batch.devices, _rollout, *args)


def _one_for_each_world(batch: Batch[Any, Any], params: Any, scenarios: Any) -> Any:
    require_params(batch.env, params)
    stack = as_stack(scenarios)
    if (count := len(stack.walls)) != batch.num_worlds:
        raise ValueError(
            f"world i starts from scenario i, so {batch.num_worlds:,} worlds need as many "
            f"scenarios, not {count:,}"
        )
    # This checks them, and pads them to the shapes of the episodes that will follow.
    return _fitted_stack(params, stack)


@functools.partial(jax.jit, static_argnums=(4, 5, 6, 7))
def _rollout(
    key: Array,
    policy: Policy,
    params: Any,
    scenarios: Scenario | None,
    batch: Batch[Any, Any],
    num_steps: int,
    keep: Keep | None,
    record: Record | None,
) -> tuple[Any, Any]:
    def one_step(before: Play, key: Array) -> tuple[Play, Any]:
        play, ts, actions = advance(key, WorldMapper(batch), policy, params, before)
        kept = None if keep is None else keep(play.state, ts)
        kept = kept if record is None else record(before, actions, ts, kept)
        size = sum(getattr(leaf, "nbytes", 0) for leaf in jax.tree.leaves(kept))
        require_memory(f"the results of {num_steps:,} steps", size * num_steps, batch.devices)
        return play, kept

    begin_key, steps_key = split(key)
    play = begin(begin_key, WorldMapper(batch), policy, params, scenarios)
    play, kept = lax.scan(one_step, play, split(steps_key, num_steps))
    return play.state, kept


def begin(
    key: Array,
    worlds: WorldMapper,
    policy: Policy,
    params: Any,
    scenarios: Scenario | None = None,
    differentiable: bool = True,
) -> Play:
    def init(policy: Policy, params: Any, keys: Array, state: Any) -> Any:
        if differentiable:
            return worlds.vmap(policy.init, 2)(keys, state, params)
        # A planner's searches are faster in one world after another, but that is a loop.
        return start_all(_init, _init_inputs(worlds, policy, params, keys, state), len(keys))

    def start(policy: Policy, params: Any, reset_keys: Array, init_keys: Array) -> Play:
        count, inputs = len(reset_keys), (reset_keys, worlds.by_world(params))
        state, ts = start_all(lambda inputs: env.reset(*inputs), inputs, count)
        inputs = _init_inputs(worlds, policy, params, init_keys, state)
        return Play(state, ts, start_all(_init, inputs, count))

    require_params(env := worlds.batch.env, params)
    (reset_key, init_key), params = split(key), _played_in(env, params)
    if worlds.batch.autoreset != "off" and scenarios is None:
        keys = worlds.keys(reset_key), worlds.keys(init_key)
        return cast("Play", worlds.on_devices(start, policy, params, *keys))
    state, ts = worlds.reset(reset_key, scenarios, params)
    carry = worlds.on_devices(init, policy, params, worlds.keys(init_key), state)
    return Play(state, without_finals(ts), carry)


def advance(
    key: Array, worlds: WorldMapper, policy: Policy, params: Any, play: Play
) -> tuple[Play, BatchTimeStep, Array]:
    """The play after one step, that step's time step, and its actions [worlds, N]."""

    def act(policy: Policy, params: Any, keys: Array, play: Play) -> Any:
        return worlds.vmap(policy.act, 4)(keys, play.carry, play.state, play.ts, params)

    def init_new(policy: Policy, params: Any, keys: Array, state: Any, carry: Any) -> Any:
        inputs = _init_inputs(worlds, policy, params, keys, state)
        return restart_where(state.time == 0, _init, inputs, carry)

    batch, part = worlds.batch, worlds.part
    (act_key, step_key, init_key), params = split(key, 3), _played_in(batch.env, params)
    carry, actions = worlds.on_devices(act, policy, params, worlds.keys(act_key), play)
    step = batch.step if part is None else functools.partial(step_all, batch, part)
    state, ts = step(step_key, play.state, actions, params)
    if batch.autoreset != "off" and jax.tree.leaves(carry):
        carry = worlds.on_devices(init_new, policy, params, worlds.keys(init_key), state, carry)
    return Play(state, without_finals(ts), carry), ts, actions


def _init_inputs(worlds: WorldMapper, policy: Policy, params: Any, keys: Array, state: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[None], policy), keys, state, worlds.by_world(params)


@functools.partial(jax.jit, inline=True)  # so that it is traced once
def _init(inputs: tuple[Policy, Array, Any, Any]) -> Any:
    policy, *arguments = inputs
    return policy.init(*arguments)


def without_finals(ts: TimeStep) -> TimeStep:
    """Carrying a batch's extra fields round a loop would force them to be computed."""
    return TimeStep(**{name: getattr(ts, name) for name in TimeStep.__dataclass_fields__})
