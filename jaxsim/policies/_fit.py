"""Which task an env or a checkpoint is of, and whether the env shows a policy what it needs."""

import dataclasses
from typing import Any, NamedTuple

from msgspec import json

from jaxsim._core.arguments import observation_options_of
from jaxsim._presets import read_preset
from jaxsim.env import Env
from jaxsim.registry import is_built_in, registered_ids, task_type


def id_of(env: Env[Any, Any]) -> str:
    """The id that an env's class is registered under, or else the name of the class."""
    ids = (id for id in registered_ids() if task_type(id) is type(env))
    return next(ids, type(env).__name__)


class Training(NamedTuple):
    """What a checkpoint was trained on, and for how long."""

    task: str  # the id, which may be a preset
    options: dict[str, Any]  # of the env and its params
    update: int
    updates: int  # that its run was to have
    settings: dict[str, Any]  # its table "train"


def training_of(policy: object) -> Training | None:
    """None for a policy that is no checkpoint."""
    return getattr(policy, "_training", None)


def require_observation(policy: object, env: Env[Any, Any], who: str = "the policy") -> None:
    """The one check that the numbers which `env` shows mean what `policy` takes them to."""
    for member in getattr(policy, "_members", ()):
        require_observation(member, env, who)
    needed, training = observation_options_of(policy), training_of(policy)
    if training is not None:
        _require_same_meaning(training, env, who)
    differing = {name: value for name, value in needed.items() if getattr(env, name, None) != value}
    if not differing:
        return
    try:
        wanted = dataclasses.replace(env, **differing).observation_space
    except (TypeError, ValueError):
        wanted = None  # the task has no such option, or no such choice
    # An option may differ if it has no effect, as `view_radius` has none on a vector.
    same_space, same_kind = wanted == env.observation_space, "observation" not in differing
    # A user's task may show a checkpoint a variant of what it knows, whose shapes it checks itself.
    is_variant = training is not None and not _is_built_in(env) and (same_space or wanted is None)
    if not (is_variant or (same_space and same_kind)):
        found = {name: getattr(env, name, None) for name in differing}
        remedy = "cannot show" if wanted is None else "was made with " + _spelled(found) + ", not"
        raise ValueError(
            f"{who} needs another observation: this {type(env).__name__} env "
            f"{remedy} {_spelled(differing)}"
        )


def _require_same_meaning(training: Training, env: Env[Any, Any], who: str) -> None:
    task, _ = read_preset(training.task, registered_ids())
    if _is_built_in(env) and task != id_of(env) and is_built_in(task):
        cause = f"and what agents observe in {id_of(env)} means something else"
        raise ValueError(f"{who} was trained on {training.task}, {cause}")
    # A checkpoint holds its options as JSON.
    ours = json.decode(json.encode({name: getattr(env, name) for name in env.observation_terms}))
    theirs = {name: training.options.get(name, value) for name, value in ours.items()}
    if theirs != ours:
        raise ValueError(
            f"{who} was trained on {training.task} with {_spelled(theirs)}, and would misread the "
            f"observations of this task, which has {_spelled(ours)}"
        )


def _is_built_in(env: Env[Any, Any]) -> bool:
    return type(env).__module__.startswith("jaxsim.")


def _spelled(options: dict[str, Any]) -> str:
    return " and ".join(f"{name} = {value!r}" for name, value in options.items())
