"""A policy for each team."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim.policies.built_in import as_built_in_or_policy
from jaxsim.policies.sources import is_list
from jaxsim.state import TimeStep
from jaxsim.task_base.arguments import as_actions, observation_options_of


class ByTeam(struct.PyTreeNode):
    """Each team of a task plays its own policy.

    Every policy is given the whole world, and only its own team's actions are taken.

    Attributes:
        policies: One for each of the task's `team_names`, in their order. Each is a `Policy`, a
            checkpoint from `jaxsim.train.load_policy`, a JAX function or a built-in name.
    """

    policies: Any

    def __post_init__(self) -> None:
        if not is_list(self.policies):
            raise ValueError(f"ByTeam takes a list of policies, got {self.policies!r:.60}")
        # JAX rebuilds a pytree around placeholders too, which must pass.
        vars(self)["policies"] = tuple(
            as_built_in_or_policy(each)
            if isinstance(each, str) or callable(each) or hasattr(each, "act")
            else each
            for each in self.policies
        )

    @property
    def observation_options(self) -> dict[str, Any]:
        """The observation that the policies need. They must all be able to play on it."""
        options = map(observation_options_of, self.policies)
        return {name: value for each in options for name, value in each.items()}

    @property
    def _members(self) -> Any:
        return self.policies

    def init(self, key: Array, state: Any, params: Any) -> tuple[Any, ...]:
        names, task = params._env.team_names, type(params._env).__name__
        if len(names) != len(self.policies) or not names:
            teams = f"the teams {', '.join(names)}" if names else "no teams"
            raise ValueError(f"ByTeam has {len(self.policies)} policies, and {task} has {teams}")
        pairs = zip(self.policies, jax.random.split(key, len(names)), strict=True)
        return tuple(as_built_in_or_policy(each).init(key, state, params) for each, key in pairs)

    def act(
        self, key: Array, carry: tuple[Any, ...], state: Any, ts: TimeStep, params: Any
    ) -> tuple[tuple[Any, ...], Array]:
        teams, keys = params._env.team_indices(state), jax.random.split(key, len(carry))
        carries, actions = [], jnp.zeros_like(teams, jnp.int32)
        for team, policy in enumerate(self.policies):
            own, chosen = policy.act(keys[team], carry[team], state, ts, params)
            carries.append(own)
            actions = jnp.where(teams == team, _as_int32(as_actions(chosen, teams.shape)), actions)
        return tuple(carries), actions


def _as_int32(actions: Any) -> Array:
    """The teams' types may differ, and a wide value must not wrap around into a valid action."""
    narrow = jnp.asarray(actions).astype(jnp.int32)
    return jnp.where(narrow.astype(actions.dtype) == actions, narrow, -1)
