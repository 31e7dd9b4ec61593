"""The last plan, fitted to where the agents really are."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.grid.collisions import resolve_collisions
from jaxsim.search.costs import poses
from jaxsim.search.lookahead.problem import Problem
from jaxsim.search.lookahead.settings import SHUT


def carry_on(problem: Problem, plan: Array, now: Array) -> Array:
    """A plan from the poses `now` [N], in which each agent goes on along its path in `plan`.

    That is played out under the `follow` rule, so an agent that was delayed holds up those behind
    it. If all went as planned, the result is `plan` a step later, with a wait at its end.
    """
    (count, length), (height, width) = plan.shape, problem.tolls.shape[1:]
    agents = jnp.arange(count, dtype=jnp.int32)
    on_time = now == plan[:, 1]
    follows = problem.movable & (on_time | (now == plan[:, 0]))

    def flat(where: Array) -> Any:
        return poses.row_of(where) * width + poses.col_of(where)

    def one_step(last: tuple[Array, Array], time: Array) -> tuple[tuple[Array, Array], Array]:
        here, places = last
        wanted = jnp.where(follows, plan[agents, jnp.minimum(places + 1, length - 1)], here)
        action = poses.action_between(here, wanted, len(problem.steps) > 1)
        possible = poses.at(problem.tolls, poses.move_between(here, wanted), here) < SHUT
        possible &= (time > 0) | problem.allowed[agents, action]
        cells, targets = flat(here), flat(jnp.where(possible, wanted, here))
        moves = resolve_collisions(
            "follow", cells, targets, problem.present, agents, height * width
        )
        goes = possible & (moves | (cells == targets))
        return (jnp.where(goes, wanted, here), places + goes), jnp.where(goes, wanted, here)

    _, later = lax.scan(one_step, (now, on_time.astype(jnp.int32)), jnp.arange(length - 1))
    return jnp.concatenate([now[None], later]).T
