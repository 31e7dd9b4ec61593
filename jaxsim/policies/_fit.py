"""Which task an env or a checkpoint is of, and whether the env shows a policy what it needs."""

import dataclasses
from typing import Any

from jaxsim._core.arguments import observation_options_of
from jaxsim.env import Env
from jaxsim.registry import registered_ids, task_type


def id_of(env: Env[Any, Any]) -> str:
    """The id that an env's class is registered under, or else the name of the class."""
    ids = (id for id in registered_ids() if task_type(id) is type(env))
    return next(ids, type(env).__name__)


def task_of(policy: object) -> str | None:
    """The id of the task that a checkpoint was trained on. None for other policies."""
    return getattr(policy, "_task", None)


def require_observation(policy: object, env: Env[Any, Any], who: str = "the policy") -> None:
    """An option may differ if it has no effect, as `view_radius` has none on a vector."""
    needed = observation_options_of(policy)
    differing = {name: value for name, value in needed.items() if getattr(env, name, None) != value}
    if not differing:
        return
    try:
        wanted = dataclasses.replace(env, **differing).observation_space
    except (TypeError, ValueError):
        wanted = None  # the task has no such option, or no such choice
    same_space, same_kind = wanted == env.observation_space, "observation" not in differing
    if task_of(policy) is None:
        fits = same_space and same_kind
    else:
        # A checkpoint checks the shapes itself, and may play other tasks that have them. A user's
        # task may also show it a variant. Two built-in spaces of one shape mean different things.
        is_variant = same_space and not type(env).__module__.startswith("jaxsim.")
        same_shape = wanted is not None and wanted.shape == env.observation_space.shape
        fits = is_variant or wanted is None or (same_kind and (same_space or not same_shape))
    if not fits:
        found = {name: getattr(env, name, None) for name in differing}
        remedy = "cannot show" if wanted is None else "was made with " + _spelled(found) + ", not"
        raise ValueError(
            f"{who} needs another observation: this {type(env).__name__} env "
            f"{remedy} {_spelled(differing)}"
        )


def _spelled(options: dict[str, Any]) -> str:
    return " and ".join(f"{name} = {value!r}" for name, value in options.items())
