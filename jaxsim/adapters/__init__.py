"""Any task behind the interfaces of other libraries. Each is imported only when asked for."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from jaxsim.adapters.controlled import make_view
from jaxsim.adapters.gymnasium import GymnasiumEnv
from jaxsim.adapters.gymnasium_vector import GymnasiumVectorEnv
from jaxsim.env import Env
from jaxsim.inputs.limits import MAX_VIEW_RADIUS
from jaxsim.inputs.values import as_count, require_choice
from jaxsim.params import Params
from jaxsim.pogema.agents import Agents, PogemaPolicy
from jaxsim.pogema.observations import OBSERVATION_TYPES
from jaxsim.policy import Policy, PolicyLike

if TYPE_CHECKING:
    from jaxsim.adapters.gymnax import GymnaxEnv
    from jaxsim.adapters.jaxmarl import JaxMarlEnv
    from jaxsim.adapters.pettingzoo import PettingZooEnv
    from jaxsim.adapters.sb3 import Sb3VecEnv
    from jaxsim.adapters.torchrl import TorchRlEnv

__all__ = [
    "from_pogema",
    "to_gymnasium",
    "to_gymnasium_vector",
    "to_gymnax",
    "to_jaxmarl",
    "to_pettingzoo",
    "to_sb3",
    "to_torchrl",
]


def to_gymnasium(
    env: Env[Any, Any],
    params: Params,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    render_mode: str | None = None,
) -> GymnasiumEnv:
    """Wrap one world as a `gymnasium.Env`.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        control: "team" takes a joint action [N], and gives observations [N, ...] and the summed
            reward. "one" controls agent 0 alone.
        policy: With "one", the policy of the other agents. By default, "random".
        render_mode: "ansi", "rgb_array" or None.

    Returns:
        The environment. The info of an episode's last step has the task's `metrics`.
    """
    return GymnasiumEnv(env, params, control, policy, render_mode)


def to_gymnasium_vector(
    env: Env[Any, Any],
    params: Params,
    num_envs: int = 1,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    keep_ended: bool = False,
    arrays: str = "numpy",
) -> GymnasiumVectorEnv:
    """Wrap a batch of worlds as a Gymnasium `VectorEnv`.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        num_envs: The number of worlds.
        control: "team" or "one", as in `to_gymnasium`, or "each", which makes every agent a
            sub-environment.
        policy: With "one", the policy of the other agents. By default, "random".
        autoreset_mode: One of Gymnasium's modes, or "next_step", "same_step" or "off".
        render_mode: "ansi", "rgb_array" or None.
        keep_ended: With "each", whether an agent that has ended stays an inactive row until its
            world ends. Its actions then do nothing, it earns 0, and `active` in the infos is false.
        arrays: "numpy", or "jax" for results that stay on the device. Gymnasium's `JaxToTorch`
            hands those to PyTorch with no copy.

    Returns:
        A vector env of `num_envs` sub-environments, or of `num_envs * N` with "each".

    Raises:
        ValueError: `control` is "each" without `keep_ended`, but the agents of a world may end at
            different times.
    """
    view = make_view(env, params, control, policy, keep_ended)
    return GymnasiumVectorEnv(view, num_envs, autoreset_mode, render_mode, arrays)


def to_pettingzoo(
    env: Env[Any, Any], params: Params, *, render_mode: str | None = None
) -> "PettingZooEnv":
    """Wrap one world as a PettingZoo `ParallelEnv`. This needs the `pettingzoo` extra.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        render_mode: "ansi", "rgb_array" or None.

    Returns:
        An environment with the agents `agent_0`, `agent_1` and so on. Its `state()` is the task's
        global observation, and its `metrics()` describe the episode so far.
    """
    _require("pettingzoo", 'pip install ".[pettingzoo]" in a clone of jaxsim')
    from jaxsim.adapters.pettingzoo import PettingZooEnv

    return PettingZooEnv(env, params, render_mode)


def to_gymnax(
    env: Env[Any, Any],
    params: Params,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    legacy_step: bool = False,
) -> "GymnaxEnv":
    """Wrap one world as a gymnax `Environment`. This needs the `gymnax` extra.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params, which become the result's `default_params`.
        control: "team" or "one", as in `to_gymnasium`.
        policy: With "one", the policy of the other agents. By default, "random".
        legacy_step: Whether `step` returns `(obs, state, reward, done, info)`, as PureJaxRL and
            rejax expect, instead of separate `terminated` and `truncated` flags.

    Returns:
        An environment that resets itself, and works under `jit`, `vmap` and `scan`.
    """
    _require("gymnax", 'pip install ".[gymnax]" in a clone of jaxsim')
    from jaxsim.adapters.gymnax import GymnaxEnv

    return GymnaxEnv(env, params, control, policy, legacy_step)


def to_jaxmarl(env: Env[Any, Any], params: Params, *, flatten: bool = True) -> "JaxMarlEnv":
    """Wrap one world as a JaxMARL `MultiAgentEnv`. This needs the package `jaxmarl`.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        flatten: Whether each observation is flattened to a vector, as JaxMARL's baselines expect.

    Returns:
        An environment with the agents `agent_0`, `agent_1` and so on. Its `step` resets a world
        that is done, and its `step_env` does not.
    """
    _require("jaxmarl", "pip install jaxmarl")
    from jaxsim.adapters.jaxmarl import JaxMarlEnv

    return JaxMarlEnv(env, params, flatten)


def to_sb3(
    env: Env[Any, Any],
    params: Params,
    num_envs: int = 1,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    render_mode: str | None = None,
    float_observations: bool = True,
    keep_ended: bool = False,
) -> "Sb3VecEnv":
    """Wrap a batch of worlds as a `VecEnv`. This needs the package `stable-baselines3`.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        num_envs: The number of worlds.
        control: "team", "one" or "each", as in `to_gymnasium_vector`.
        policy: With "one", the policy of the other agents. By default, "random".
        render_mode: "ansi", "rgb_array" or None.
        float_observations: Whether observations are float32. SB3 stores what `VecNormalize` gives
            in the dtype of the space, so turn this off only if nothing rescales them.
        keep_ended: As in `to_gymnasium_vector`.

    Returns:
        A vector env of `num_envs` sub-environments, or of `num_envs * N` with "each".

    Raises:
        ValueError: `control` is "each" without `keep_ended`, but the agents of a world may end at
            different times.
    """
    _require("stable_baselines3", "pip install stable-baselines3")
    from jaxsim.adapters.sb3 import Sb3VecEnv

    view = make_view(env, params, control, policy, keep_ended)
    return Sb3VecEnv(view, num_envs, render_mode, float_observations)


def to_torchrl(
    env: Env[Any, Any], params: Params, num_envs: int = 1, *, global_state: bool = True
) -> "TorchRlEnv":
    """Wrap a batch of worlds as one TorchRL `EnvBase`. This needs the `torchrl` extra.

    Args:
        env: An env from `jaxsim.make`.
        params: Its params.
        num_envs: The number of worlds.
        global_state: Whether the key "state" holds the task's global observation. Steps are faster
            without it.

    Returns:
        An environment with the batch size `[num_envs]`, on JAX's device. Each team is a group, and
        a task with no teams has the group "agents". Its `group_map` names each group's agents.

    Raises:
        ValueError: A team has the name of one of TorchRL's keys, such as "state".
    """
    _require("torchrl", 'pip install ".[torchrl]" in a clone of jaxsim')
    from jaxsim.adapters.torchrl import TorchRlEnv

    return TorchRlEnv(make_view(env, params, "each"), num_envs, bool(global_state))


def from_pogema(
    make_agent: Callable[[], Any], observation_type: str = "MAPF", *, obs_radius: int = 5
) -> Policy:
    """Wrap an agent that was written for POGEMA 1.4.0 as a policy. This does not import POGEMA.

    Args:
        make_agent: A class, or a function of no arguments, which is called for each episode. What
            it makes has a method `act`, from a list of observations to a list of actions. Its
            `reset_states` is called first, if it has one.
        observation_type: POGEMA's option of that name: "MAPF", "POMAPF" or "default".
        obs_radius: Likewise, the radius of the windows.

    Returns:
        A policy for Pathfinding-v0 in any mode, whatever the env's own observation is.
    """
    if not callable(make_agent):
        raise ValueError("from_pogema makes an agent for each episode, so give it the class")
    require_choice("observation_type", observation_type, OBSERVATION_TYPES)
    radius = as_count("obs_radius", obs_radius, 1, MAX_VIEW_RADIUS)
    return PogemaPolicy(Agents(make_agent), observation_type, radius)


def _require(module: str, command: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        message = f"this adapter needs {module}, which is not installed. Run {command}"
        raise ModuleNotFoundError(message, name=module) from None
