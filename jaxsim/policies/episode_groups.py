"""More episodes than fit in memory at once, played a group at a time with the same results."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import jax
from jax import Array

from jaxsim.env import Env
from jaxsim.policies.driver import OnProgress
from jaxsim.policies.episodes import Episodes, Player, episode_batch, play_compiled, require_start
from jaxsim.policy import Policy
from jaxsim.runtime.memory import available_memory, require_memory
from jaxsim.sharding import Part

# A group plans to take at most a half of the memory, since other programs need some too.
_SHARE = 2
_BYTES_PER_RESULT = 128  # an episode's keys and metrics
# With its scratch space, no built-in task takes more than this many times its lower bound.
_MOST_OVER_LEAST = 256


def require_playable(env: Env[Any, Any], count: int, policy: Policy, params: Any) -> None:
    """Refuse a task that `policy` cannot play, and `count` episodes that no grouping can fit."""
    require_memory(f"the results of {count:,} episodes", count * _BYTES_PER_RESULT)
    size = _group_size(count, available_memory() // _SHARE // env._least_bytes())
    require_start(episode_batch(env, size, policy), policy, params)
    directions = env.num_agents * env.size[0] * env.size[1]
    if _MOST_OVER_LEAST * env._least_bytes() + 2 * directions > available_memory():
        Player.compile(jax.random.key(0), episode_batch(env, 1), policy, params).require_room()


def play_in_groups(
    key: Array,
    env: Env[Any, Any],
    count: int,
    policy: Policy,
    params: Any,
    on_progress: OnProgress = lambda share: None,
) -> Iterator[Episodes]:
    """The metrics of the groups, end to end, are those of one batch of `count` worlds."""
    player = _largest_player(key, env, count, policy, params)
    size = player.batch.num_worlds
    for done in range(0, count, size):
        # The last group overlaps the one before it, so that all share one compilation.
        first = min(done, count - size)
        own = share_of(on_progress, first / count, size / count)
        played = play_compiled(key, player, params, _part(first, size, count), own)
        new = slice(done - first, None)
        metrics, counts = (
            {name: values[new] for name, values in table.items()}
            for table in (played.metrics, played.counts)
        )
        own_part: Any = {"metrics": metrics, "counts": counts, "agents": played.agents[new]}
        yield dataclasses.replace(played, **own_part, planned=played.planned[new])


def share_of(on_progress: OnProgress, start: float, size: float) -> OnProgress:
    """For a piece of the work. `start` and `size` are shares of the whole."""
    return lambda share: on_progress(start + share * size)


def _part(first: int, size: int, count: int) -> Part | None:
    return None if size == count else Part(first, count)


def _largest_player(
    key: Array, env: Env[Any, Any], count: int, policy: Policy, params: Any
) -> Player:
    size = _group_size(count, available_memory() // _SHARE // env._least_bytes())
    while True:
        player = Player.compile(
            key, episode_batch(env, size, policy), policy, params, _part(0, size, count)
        )
        room = available_memory(player.batch.devices) // _SHARE
        if player.num_bytes <= room or size == 1:
            player.require_room()
            return player
        size = _group_size(count, size * room // player.num_bytes)


def _group_size(count: int, most: int) -> int:
    """The least size that takes no more groups than `most` does, so that the last wastes little."""
    num_groups = -(-count // max(most, 1))
    return -(-count // num_groups)
