"""What a learner controls and sees of one world. Every adapter is built on this.

`[...]` is the view's agent axis: `[N]`, or nothing when the learner is one agent.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from jax import Array

from jaxsim.autoreset import RESET_FOLD, Start, WorldAfter, auto_reset
from jaxsim.env import Env
from jaxsim.inputs.values import as_array, is_traced, require_choice, require_integers
from jaxsim.params import Params, _played_in
from jaxsim.policies.rollout import resolve_policy, without_finals
from jaxsim.policy import Policy, PolicyLike
from jaxsim.state import State, TimeStep
from jaxsim.task_base.arguments import as_actions, require_params
from jaxsim.xla.keys import fold_in, split, typed_key

CONTROLS = ("team", "one", "each")

_POLICY_FOLD = RESET_FOLD - 1
_FEW = 256


class World(struct.PyTreeNode):
    """All that passes from one step to the next."""

    state: Any  # the task's `State`
    ts: TimeStep | None = None  # with a policy: what it acts on next
    carry: Any = None  # with a policy: its memory

    @property
    def time(self) -> Array:
        """int32 []"""
        time: Array = self.state.time
        return time


class Sight(NamedTuple):
    obs: Any  # [..., *observation]
    info: dict[str, Array]  # [...] each, and "action_mask" int8 [..., A]


class Result(NamedTuple):
    """A step, before any reset. Reward and flags are [N] with "each", and otherwise scalars."""

    sight: Sight
    reward: Array  # float32
    terminated: Array  # bool
    truncated: Array  # bool
    metrics: dict[str, Array]  # of the reward's shape


class View(struct.PyTreeNode):
    """A pytree whose leaves are values only, so that equal settings share each compilation."""

    env: Env[Any, Any] = struct.field(pytree_node=False)
    control: str = struct.field(pytree_node=False)
    params: Any
    policy: Policy | None  # of the other agents, with "one"
    keep_ended: bool = struct.field(pytree_node=False, default=False)  # rows end with their world

    @property
    def observation_space(self) -> spaces.Space[Any]:
        space = self.env.observation_space
        return batch_space(space, self.env.num_agents) if self.control == "team" else space

    @property
    def action_space(self) -> spaces.Space[Any]:
        space = self.env.action_space
        return batch_space(space, self.env.num_agents) if self.control == "team" else space

    @property
    def action_shape(self) -> tuple[int, ...]:
        return () if self.control == "one" else (self.env.num_agents,)

    def checked(self, actions: Any, shape: tuple[int, ...]) -> Any:
        """`actions` as an array. Traced values cannot be refused: out of range, they wait."""
        actions, count = as_array("actions", actions), self.env.num_actions
        # NumPy's reductions take longer to start than Python takes to go through a few numbers.
        is_few = type(actions) is np.ndarray and actions.shape == shape and actions.size <= _FEW
        if is_few and actions.dtype.kind in "iu":
            values = set(actions.ravel().tolist())
            if min(values) >= 0 and max(values) < count:
                return actions.astype(np.int32)
        require_integers("actions", actions)
        if (
            not is_traced(actions)
            and actions.size
            and not 0 <= actions.min() <= actions.max() < count
        ):
            wrong = actions[(actions < 0) | (actions >= count)][0]
            raise ValueError(f"actions must be from 0 to {count - 1}, got {wrong}")
        return as_actions(actions, shape)

    def start(self, key: Array) -> tuple[World, Sight]:
        if self.policy is None:
            state, ts = self.env.reset(key, self.params)
            return World(state), self.sight(ts)
        reset_key, init_key = split(key)
        state, ts = self.env.reset(reset_key, self.params)
        return World(state, ts, self.policy.init(init_key, state, self.params)), self.sight(ts)

    def joint_actions(self, key: Array, world: World, actions: Array) -> tuple[Any, Array]:
        """The policy's next carry, and the actions [N] of all agents from the learner's [...]."""
        if self.policy is None or world.ts is None:
            return None, actions
        carry, others = self.policy.act(key, world.carry, world.state, world.ts, self.params)
        others = jnp.asarray(others, jnp.int32)
        return carry, others.at[0].set(actions.astype(jnp.int32))

    def conclude(self, state: State, ts: TimeStep, carry: Any) -> tuple[World, Result]:
        """The learner's side of what `env.step` gave."""
        reward = ts.reward.sum() if self.control == "team" else self._own(ts.reward)
        world = World(state, None if self.policy is None else without_finals(ts), carry)
        return world, Result(self.sight(ts), reward, *self.flags(state), self.metrics(state))

    def metrics(self, state: State) -> dict[str, Array]:
        shape = (self.env.num_agents,) if self.control == "each" else ()
        metrics: dict[str, Array] = jax.tree.map(
            lambda value: jnp.broadcast_to(value, shape), self.env.metrics(state)
        )
        return metrics

    def auto_reset(
        self, mode: str, before: World, stepped: WorldAfter, key: Array, fold: Any
    ) -> WorldAfter:
        """For a `WorldAfter` of a world and its `Sight`. A step that only resets earns zeros."""

        def start(view: View, key: Array) -> WorldAfter:
            return WorldAfter(*view.start(key), jax.tree.map(jnp.zeros_like, stepped.earned))

        was_over, is_over = self.ended(before.state), self.ended(stepped.state.state)
        return auto_reset(mode, stepped, was_over, is_over, Start(start, self, key, (fold,)))

    def sight(self, ts: TimeStep) -> Sight:
        # Gymnasium's `sample(mask=...)` takes only int8.
        info = {**ts.info, "outcome": ts.outcome, "action_mask": ts.action_mask.astype(np.int8)}
        info |= {"active": ts.active} if self.keep_ended else {}
        return Sight(*jax.tree.map(self._own, (ts.obs, info)))

    def look(self, world: World) -> Sight:
        return self.sight(self.env._timestep(world.state, self.params))

    def flags(self, state: State) -> tuple[Array, Array]:
        """Terminated and truncated, which are never both true."""
        terminated = (
            state.terminated.all() if self.control == "team" else self._own(state.terminated)
        )
        terminated = terminated & state.done if self.keep_ended else terminated
        return terminated, state.timed_out & ~terminated

    def ended(self, state: State) -> Array:
        """bool []: the learner's episode is over. With "one" the other agents' may not be."""
        return jnp.logical_or(*self.flags(state)).all()

    def _own(self, values: Array) -> Array:
        return values[0] if self.control == "one" else values


def make_view(
    env: Env[Any, Any],
    params: Params,
    control: str,
    policy: PolicyLike | str | None = None,
    keep_ended: bool = False,
) -> View:
    if not isinstance(env, Env):
        raise ValueError(f"expected the env that jaxsim.make returns, got {env!r:.60}")
    require_one_worlds_params(env, params)
    require_choice("control", control, CONTROLS)
    params = _played_in(env, params)
    if keep_ended and control != "each":
        raise ValueError(f'keep_ended is for the rows of control="each", not {control!r}')
    if control == "one":
        others = resolve_policy("random" if policy is None else policy, env)
        return View(env, control, params, others)
    if policy is not None:
        raise ValueError(f'policy is for the other agents of control="one", not {control!r}')
    return View(env, control, params, None, bool(keep_ended))


def require_one_worlds_params(env: Env[Any, Any], params: Params) -> None:
    require_params(env, params)
    if jnp.ndim(params.max_steps):
        raise ValueError(
            f"expected one world's params, got a batch of {jnp.shape(params.max_steps)}"
        )


def require_one_row(control: str) -> None:
    if control == "each":
        raise ValueError(
            'control="each" makes every agent a row, so it needs a vector interface: '
            "gymnasium.make_vec, to_gymnasium_vector or to_sb3"
        )


@jax.jit
def reset_world(view: View, key: Array) -> tuple[World, Sight]:
    return view.start(typed_key(key))


@functools.partial(jax.jit, static_argnames="autoreset")
def step_world(
    view: View, key: Array, world: World, actions: Array, autoreset: bool
) -> tuple[World, Sight, Result]:
    """A step of one world. Under a caller's `vmap`, only the worlds that end pay for a reset."""
    key = typed_key(key)
    carry, actions = view.joint_actions(fold_in(key, _POLICY_FOLD), world, actions)
    stepped, result = view.conclude(*view.env.step(key, world.state, actions, view.params), carry)
    mode, moment = "same_step" if autoreset else "off", WorldAfter(stepped, result.sight, None)
    after = view.auto_reset(mode, world, moment, key, RESET_FOLD)
    return after.state, after.seen, result
