"""Any task behind the interfaces of other libraries. Each is imported only when asked for."""

import importlib
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from jaxsim.adapters._gymnasium import GymnasiumEnv
from jaxsim.adapters._gymnasium_vector import GymnasiumVectorEnv
from jaxsim.env import Env
from jaxsim.params import Params
from jaxsim.policy import PolicyLike

if TYPE_CHECKING:
    from jaxsim.adapters._gymnax import GymnaxEnv
    from jaxsim.adapters._jaxmarl import JaxMarlEnv
    from jaxsim.adapters._pettingzoo import PettingZooEnv
    from jaxsim.adapters._sb3 import Sb3VecEnv

__all__ = [
    "to_gymnasium",
    "to_gymnasium_vector",
    "to_gymnax",
    "to_jaxmarl",
    "to_pettingzoo",
    "to_sb3",
]


def to_gymnasium(
    env: Env[Any, Any],
    params: Params,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    render_mode: str | None = None,
) -> GymnasiumEnv:
    """One world as a `gymnasium.Env`.

    `control` is "team", for a joint action and the summed reward, or "one", for agent 0 among
    others that follow `policy` (by default "random").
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
) -> GymnasiumVectorEnv:
    """`num_envs` worlds as a Gymnasium `VectorEnv`. With `control="each"` every agent is a row."""
    return GymnasiumVectorEnv(env, params, num_envs, control, policy, autoreset_mode, render_mode)


def to_pettingzoo(
    env: Env[Any, Any], params: Params, *, render_mode: str | None = None
) -> "PettingZooEnv":
    """One world as a PettingZoo `ParallelEnv`, with agents `agent_0`, `agent_1` and so on."""
    _require("pettingzoo", 'pip install ".[pettingzoo]" in a clone of jaxsim')
    from jaxsim.adapters._pettingzoo import PettingZooEnv

    return PettingZooEnv(env, params, render_mode)


def to_gymnax(
    env: Env[Any, Any],
    params: Params,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    legacy_step: bool = False,
) -> "GymnaxEnv":
    """One world as a gymnax `Environment`, whose `default_params` hold `params`.

    With `legacy_step`, `step` gives the five values that PureJaxRL and rejax unpack.
    """
    _require("gymnax", 'pip install ".[gymnax]" in a clone of jaxsim')
    from jaxsim.adapters._gymnax import GymnaxEnv

    return GymnaxEnv(env, params, control, policy, legacy_step)


def to_jaxmarl(env: Env[Any, Any], params: Params, *, flatten: bool = True) -> "JaxMarlEnv":
    """One world as a JaxMARL `MultiAgentEnv`. Its baselines want the observations flattened."""
    _require("jaxmarl", "pip install jaxmarl")
    from jaxsim.adapters._jaxmarl import JaxMarlEnv

    return JaxMarlEnv(env, params, flatten)


def to_sb3(
    env: Env[Any, Any],
    params: Params,
    num_envs: int = 1,
    *,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    render_mode: str | None = None,
) -> "Sb3VecEnv":
    """`num_envs` worlds as a Stable-Baselines3 `VecEnv`. With "each" every agent is a row."""
    _require("stable_baselines3", "pip install stable-baselines3")
    from jaxsim.adapters._sb3 import Sb3VecEnv

    return Sb3VecEnv(env, params, num_envs, control, policy, render_mode)


def _require(module: str, command: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        message = f"this adapter needs {module}, which is not installed. Run {command}"
        raise ModuleNotFoundError(message, name=module) from None
