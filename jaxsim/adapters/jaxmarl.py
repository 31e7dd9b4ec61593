"""One world as a JaxMARL `MultiAgentEnv`."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jaxmarl.environments import spaces
from jaxmarl.environments.multi_agent_env import MultiAgentEnv

from jaxsim.adapters.agent_names import agent_names, require_actions_for
from jaxsim.adapters.controlled import View, World, make_view, reset_world, step_world
from jaxsim.adapters.spaces import convert_space, flat_space
from jaxsim.env import Env
from jaxsim.inputs.values import as_array
from jaxsim.params import Params

ByAgent = dict[str, Any]
Transition = tuple[ByAgent, World, ByAgent, ByAgent, dict[str, Any]]


class JaxMarlEnv(MultiAgentEnv):
    """Overrides `reset` and `step`: the inherited ones compile per object and reset every step."""

    def __init__(self, env: Env[Any, Any], params: Params, flatten: bool) -> None:
        self._view, self._flatten = make_view(env, params, "each"), flatten
        super().__init__(env.num_agents)
        self.agents = agent_names(env)
        observations = flat_space(env.observation_space) if flatten else env.observation_space
        self.observation_spaces = dict.fromkeys(self.agents, convert_space(observations, spaces))
        self.action_spaces = dict.fromkeys(self.agents, convert_space(env.action_space, spaces))

    @property
    def name(self) -> str:
        return type(self._view.env).__name__

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return {"agent": list(self.agents)}

    def reset(self, key: Array) -> tuple[ByAgent, World]:
        world, sight = reset_world(self._view, key)
        return self._ordered(_observations(self._view, self._flatten, sight.obs)), world

    def step(
        self, key: Array, state: World, actions: Mapping[str, Any], reset_state: World | None = None
    ) -> Transition:
        """A step that resets a finished world: to a fresh draw, or to `reset_state`."""
        if reset_state is None:
            return self._step(key, state, actions, autoreset=True)
        obs, world, rewards, dones, info = self.step_env(key, state, actions)
        obs, world = jax.tree.map(
            functools.partial(jnp.where, dones["__all__"]),
            (self.get_obs(reset_state), reset_state),
            (obs, world),
        )
        return self._ordered(obs), world, rewards, dones, info

    def step_env(self, key: Array, state: World, actions: Mapping[str, Any]) -> Transition:
        """What `step` does with the same key, less the reset: it shows the last observation."""
        return self._step(key, state, actions, autoreset=False)

    def get_obs(self, state: World) -> ByAgent:
        return self._ordered(_observations(self._view, self._flatten, self._view.look(state).obs))

    def get_avail_actions(self, state: World) -> ByAgent:
        return _by_agent(self._view, self._view.env.action_mask(state.state))

    def _step(
        self, key: Array, world: World, actions: Mapping[str, Any], autoreset: bool
    ) -> Transition:
        require_actions_for(self.agents, self.action_spaces, actions)
        listed = [self._checked(name, actions[name]) for name in self.agents]
        obs, world, rewards, dones, info = _step(
            self._view, self._flatten, autoreset, key, world, listed
        )
        return self._ordered(obs), world, self._ordered(rewards), self._ordered(dones), info

    def _checked(self, name: str, action: Any) -> Any:
        try:
            action = as_array("actions", action)
            # JaxMARL's IPPO passes each action with shape (1,).
            return self._view.checked(action.reshape(()) if action.shape == (1,) else action, ())
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _ordered(self, values: ByAgent) -> ByAgent:
        """`jit` sorts keys as text, which puts agent_10 before agent_2."""
        return dict.fromkeys(self.agents) | values


@functools.partial(jax.jit, static_argnums=(1, 2))
def _step(
    view: View, flatten: bool, autoreset: bool, key: Array, world: World, actions: list[Array]
) -> Transition:
    world, sight, result = step_world(view, key, world, jnp.stack(actions), autoreset)
    ended = result.terminated | result.truncated
    dones = {**_by_agent(view, ended), "__all__": ended.all()}
    # IPPO reshapes every leaf of the info to envs x agents, so each must be [N].
    info = {name: value for name, value in result.sight.info.items() if jnp.ndim(value) == 1}
    info |= {"terminated": result.terminated, "truncated": result.truncated}
    obs = _observations(view, flatten, sight.obs)
    return obs, world, _by_agent(view, result.reward), dones, {**info, "metrics": result.metrics}


@functools.partial(jax.jit, static_argnums=1, inline=True)
def _observations(view: View, flatten: bool, obs: Any) -> ByAgent:
    if flatten:
        dtype = jax.dtypes.canonicalize_dtype(flat_space(view.env.observation_space).dtype)
        rows = [leaf.reshape(len(leaf), leaf.size // len(leaf)) for leaf in jax.tree.leaves(obs)]
        obs = jnp.concatenate(rows, axis=1, dtype=dtype)
    return _by_agent(view, obs)


def _by_agent(view: View, tree: Any) -> ByAgent:
    leaves, structure = jax.tree.flatten(tree)
    rows = zip(*map(jnp.unstack, leaves), strict=True)
    named = zip(agent_names(view.env), rows, strict=True)
    return {name: jax.tree.unflatten(structure, row) for name, row in named}
