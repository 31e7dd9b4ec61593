"""What a network is given of the other agents: who is near, and who is in which team."""

from typing import Any, NamedTuple

import jax.numpy as jnp

from jaxsim import grid
from jaxsim.env import Env


class Seen(NamedTuple):
    """With `neighbours` or a `share` by team, this stands for a sample's `obs`, and its inputs.

    Attributes:
        own: Each agent's observation or inputs, [..., N, ...].
        neighbours: With `neighbours`, int32 [..., N, K], as `grid.neighbours` gives them.
        heard: With `rounds`, int32 [..., N, K]: the action that each neighbour had chosen before
            the agent's own round, or -1. None stands for silence.
        teams: With `share = "team"`, int32 [..., N].
    """

    own: Any
    neighbours: Any = None
    heard: Any = None
    teams: Any = None


def own_part(x: Any) -> Any:
    """Each agent's own inputs in `x`, without what `Algorithm.seen_in` may have added of others."""
    return x.own if isinstance(x, Seen) else x


def with_company(own: Any, env: Env[Any, Any], state: Any, radius: int, by_team: bool) -> Any:
    """One world's `own` [N, ...], as a `Seen` if the network needs more."""
    if not radius:
        return Seen(own, teams=env.team_indices(state)) if by_team else own
    near = grid.neighbours(state.positions, state.present, state.walls.shape, radius)
    if not env.team_names:
        return Seen(own, near)
    # Opponents neither send each other messages nor announce their moves.
    teams = env.team_indices(state)
    near = jnp.where(teams[near] == teams[:, None], near, -1)
    return Seen(own, near, teams=teams if by_team else None)
