"""The check of a checkpoint against a task: whether the task shows it what it was trained on."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from msgspec import json

from jaxsim.env import Env
from jaxsim.inputs.user_code import is_users
from jaxsim.params import Params, _played_in, param_defaults
from jaxsim.policies.training_record import Training, training_of
from jaxsim.presets import read_preset
from jaxsim.registry import id_of, registered_ids, task_type
from jaxsim.task_base.arguments import observation_options_of

_OBSERVING = {"observe", "windows", "window_layers", "window_view", "window_headings"}
_RESETS = 256  # that tell which teams a slot plays in


def require_observation(
    policy: object, env: Env[Any, Any], who: str = "the policy", params: Params | None = None
) -> None:
    """The one check that the numbers which `env` shows mean what `policy` takes them to."""
    for member in getattr(policy, "_members", ()):
        require_observation(member, env, who, params)
    require_meaning(training_of(policy), observation_options_of(policy), env, who, params)


def require_meaning(
    training: Training | None,
    needed: Mapping[str, Any],
    env: Env[Any, Any],
    who: str,
    params: Params | None,
) -> None:
    """`needed` are options of the observation. The slots' teams are checked if there are params."""
    if training is not None:
        _require_same_meaning(training, env, who)
        if params is not None and training.settings.get("share") == "none":
            _require_same_slots(training, env, who, params)
    _require_options(needed, env, who, is_checkpoint=training is not None)


def _require_options(
    needed: Mapping[str, Any], env: Env[Any, Any], who: str, is_checkpoint: bool
) -> None:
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
    is_declared = is_checkpoint and getattr(env, "observes_as_parent", False)
    is_variant = is_declared and (same_space or wanted is None)
    if not (is_variant or (same_space and same_kind)):
        found = {name: getattr(env, name, None) for name in differing}
        remedy = "cannot show" if wanted is None else "was made with " + _spelled(found) + ", not"
        raise ValueError(
            f"{who} needs another observation: this {type(env).__name__} env "
            f"{remedy} {_spelled(differing)}"
        )


def _require_same_meaning(training: Training, env: Env[Any, Any], who: str) -> None:
    task, _ = read_preset(training.task, registered_ids())
    then, now = training.observers, observers_of(type(env))
    if then is None and task in registered_ids():
        then = observers_of(task_type(task))
    if then not in (None, now):
        cause = f"and what agents observe in {id_of(env)} means something else"
        if then and now[-len(then) :] == then:
            cause += f". If it does not, set observes_as_parent = True in the class {now[0]}"
        raise ValueError(f"{who} was trained on {training.task}, {cause}")
    # A checkpoint holds its options as JSON.
    ours = json.decode(json.encode({name: getattr(env, name) for name in env.observation_terms}))
    theirs = {name: training.options.get(name, value) for name, value in ours.items()}
    if theirs != ours:
        raise ValueError(
            f"{who} was trained on {training.task} with {_spelled(theirs)}, and would misread the "
            f"observations of this task, which has {_spelled(ours)}"
        )


def _require_same_slots(training: Training, env: Env[Any, Any], who: str, params: Params) -> None:
    # Traced params, and those of many worlds, cannot be tried here.
    leaves = jax.tree.leaves(params)
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves) or jnp.ndim(params.max_steps):
        return
    params, then = _played_in(env, params), training.slot_teams
    if training.options.get("num_agents") != env.num_agents:
        return  # the policy refuses that itself
    if then is None and params.scenarios is None and training.options.get("scenarios") is None:
        # It did not store its teams, but they follow from the numbers that it did.
        stored = {name: training.options.get(name) for name in param_defaults(type(params))}
        numbers = {name: x for name, x in stored.items() if isinstance(x, int | float)}
        then = slot_teams(env, params.replace(**numbers))
    for slot, (own, names) in enumerate(zip(then or (), _played_teams(env, params), strict=False)):
        if own and names - {own}:
            raise ValueError(
                f'{who} was trained with share = "none", and its weights for slot {slot} are for '
                f"the team {own}; in this task, that slot plays in the team {min(names - {own})}"
            )


def observers_of(task: type) -> tuple[str, ...]:
    """The names of a user's classes that change the observations, and of the built-in one below."""
    names = [
        kind.__name__
        for kind in filter(is_users, task.__mro__)
        if _OBSERVING & vars(kind).keys() and not vars(kind).get("observes_as_parent")
    ]
    return *names, next(kind.__name__ for kind in task.__mro__ if not is_users(kind))


def slot_teams(env: Env[Any, Any], params: Params) -> tuple[str, ...]:
    """The team of each slot, or "" for one that plays in several or in none."""
    played = _played_teams(env, params)
    return tuple(min(names) if len(names) == 1 else "" for names in played)


def _played_teams(env: Env[Any, Any], params: Params) -> list[set[str]]:
    if not env.team_names:
        return [set()] * env.num_agents
    teams = np.asarray(_first_teams(env, params)).T
    return [{env.team_names[team] for team in np.unique(slot) if team >= 0} for slot in teams]


@functools.partial(jax.jit, static_argnums=0)
def _first_teams(env: Env[Any, Any], params: Params) -> Array:
    """int32 [episodes, N], and -1 for a slot that is not used."""

    def teams(key: Array) -> Array:
        state, _ = env.reset(key, params)
        return jnp.where(state.used, env.team_indices(state), -1)

    return jnp.asarray(lax.map(teams, jax.random.split(jax.random.key(0), _RESETS)))


def _spelled(options: dict[str, Any]) -> str:
    return " and ".join(f"{name} = {value!r}" for name, value in options.items())
