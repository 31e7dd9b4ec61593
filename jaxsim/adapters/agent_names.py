"""Agents by name, for the interfaces that keep them in dicts."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from jaxsim.env import Env


def agent_names(env: Env[Any, Any]) -> list[str]:
    return [f"agent_{slot}" for slot in range(env.num_agents)]


def require_actions_for(needed: Iterable[str], known: Container[str], actions: object) -> None:
    if not isinstance(actions, Mapping):
        raise ValueError(f"actions must be a dict by agent name, got {type(actions).__name__}")
    for name in actions:
        if name not in known:
            raise ValueError(f"there is an action for {name!r}, but no such agent")
    for name in needed:
        if name not in actions:
            raise ValueError(f"there is no action for {name}")
