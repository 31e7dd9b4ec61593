"""One world as a PettingZoo `ParallelEnv`."""

import copy
import functools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from jaxsim.adapters.agent_names import agent_names, require_actions_for
from jaxsim.adapters.controlled import make_view
from jaxsim.adapters.host_rows import row_of, rows_of
from jaxsim.adapters.rendering import render_metadata, render_world
from jaxsim.adapters.stateful_batch import StatefulBatch
from jaxsim.env import Env
from jaxsim.params import Params

ByAgent = dict[str, Any]


class PettingZooEnv(ParallelEnv):
    def __init__(self, env: Env[Any, Any], params: Params, render_mode: str | None) -> None:
        self.metadata, self.render_mode = render_metadata(render_mode), render_mode
        self._runner = StatefulBatch(make_view(env, params, "each"), 1, "off")
        self._rng: np.random.Generator | None = None  # made late, so that copies do not share it
        self._slots = {name: slot for slot, name in enumerate(agent_names(env))}
        usable = np.arange(env.num_agents) < np.asarray(params.num_active)
        if params.scenarios is not None:
            usable &= np.asarray(params.scenarios.used).any(axis=0)

        self.metadata |= {"name": type(env).__name__, "is_parallelizable": True}
        self.possible_agents = self._named(usable)
        self.agents: list[str] = []
        self.state_space = env.global_space
        # A space holds a random stream, so each agent has its own.
        observations, actions = env.observation_space, env.action_space
        self.observation_spaces = {
            name: copy.deepcopy(observations) for name in self.possible_agents
        }
        self.action_spaces = {name: copy.deepcopy(actions) for name in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        if seed is not None or self._rng is None:
            self._rng = np.random.default_rng(seed)
        obs, info = self._runner.reset(self._rng)
        self.agents = self._named(~np.array(self._runner.state.terminated)[0])
        return self._by_agent(obs), self._by_agent(info)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Actions for agents that have ended are ignored."""
        self._runner.require_running()
        require_actions_for(self.agents, self._slots, actions)
        joint, count = [0] * len(self._slots), self._runner.view.env.num_actions
        for name in self.agents:
            action = actions[name]
            is_plain = type(action) in (int, np.int64, np.int32) and 0 <= action < count
            joint[self._slots[name]] = action if is_plain else self._checked(name, action)

        step = self._runner.step(np.array(joint, np.int32))
        rewards, terminated, truncated = (
            self._of_agents(values.tolist())
            for values in (step.reward, step.terminated, step.truncated)
        )
        obs, infos = self._by_agent(step.obs), self._by_agent(step.info)
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return obs, rewards, terminated, truncated, infos

    def state(self) -> Any:
        """The task's global observation, which lies in `state_space`."""
        view = self._runner.view
        return row_of(jax.device_get(_overview(view.env, self._runner.state, view.params)), 0)

    def metrics(self) -> dict[str, Any]:
        """The episode so far. TorchRL needs fixed info keys, so these are not among the infos."""
        return {name: values[0].item() for name, values in self._runner.metrics().items()}

    def render(self) -> Any:
        return render_world(self._runner, self.render_mode)

    def _checked(self, name: str, action: Any) -> Any:
        try:
            return self._runner.view.checked(action, ())
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _named(self, mask: np.ndarray) -> list[str]:
        return [name for name, chosen in zip(self._slots, mask, strict=True) if chosen]

    def _by_agent(self, tree: Any) -> ByAgent:
        return self._of_agents(rows_of(tree, len(self._slots)))

    def _of_agents(self, rows: list[Any]) -> ByAgent:
        if len(self.agents) == len(rows):
            return dict(zip(self._slots, rows, strict=True))
        return {name: rows[self._slots[name]] for name in self.agents}


@functools.partial(jax.jit, static_argnums=0)
def _overview(env: Env[Any, Any], states: Any, params: Params) -> Any:
    return jax.vmap(env.global_observation, (0, None))(states, params)
