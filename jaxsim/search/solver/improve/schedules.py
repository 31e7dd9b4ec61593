"""A round of attempts: in turn on a CPU, and thousands side by side on an accelerator."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.search.solver.improve.neighbourhoods import MOST_MEMBERS, Draw, Timetable
from jaxsim.search.solver.improve.replanning import replan, toggle_paths
from jaxsim.search.solver.spacetime.reservations import reserve_all
from jaxsim.search.solver.spacetime.waves import blank_waves
from jaxsim.xla.scalars import as_one_kernel, entry, put, row


@functools.partial(jax.jit, static_argnums=0)
def improve(
    lanes: int, table: Timetable, num_agents: Array, draws: Draw, count: Array
) -> tuple[Array, Array]:
    """The paths and costs after the first `count` of `draws`, which is a multiple of `lanes`.

    Only the first `num_agents` slots of `table` are in use.
    """
    if lanes == 1:
        table = as_one_kernel(_in_turn, table, num_agents, draws, count)
    else:
        draws = jax.tree.map(lambda leaf: leaf.reshape(-1, lanes), draws)

        def one_pass(index: Array, table: Timetable) -> Timetable:
            return _side_by_side(table, num_agents, jax.tree.map(lambda x: x[index], draws))

        table = lax.fori_loop(0, count // lanes, one_pass, table)
    return table.paths, table.costs


class _Work(NamedTuple):
    table: Timetable
    planes: Array
    waves: Array


def _in_turn(table: Timetable, num_agents: Array, draws: Draw, count: Array) -> Timetable:
    """Each attempt changes the reservations in place, and is undone if it fails."""

    def one(index: Array, work: _Work) -> _Work:
        draw = jax.tree.map(lambda leaf: entry(leaf, index), draws)
        attempt, planes, waves = replan(*work, draw)
        failed = attempt.num_placed < draw.size
        planes = toggle_paths(planes, attempt.paths, attempt.latest, failed * attempt.num_placed)
        planes = toggle_paths(planes, attempt.old_paths, attempt.latest, failed * draw.size)

        def commit(place: Array, table: Timetable) -> Timetable:
            member = entry(attempt.members, place)
            return table._replace(
                paths=put(table.paths, (0, member), row(attempt.paths, place)[:, None]),
                costs=put(table.costs, (member,), entry(attempt.costs, place)),
            )

        table = lax.fori_loop(jnp.int32(0), ~failed * draw.size, commit, work.table)
        return _Work(table, planes, waves)

    planes = reserve_all(table.free, table.paths, num_agents)
    start = _Work(table, planes, blank_waves(table.free, len(table.paths)))
    improved: Timetable = lax.fori_loop(jnp.int32(0), count, one, start).table
    return improved


def _side_by_side(table: Timetable, num_agents: Array, draws: Draw) -> Timetable:
    """Each lane has a copy of the reservations. Where lanes clash, the greater gain is kept."""
    planes = reserve_all(table.free, table.paths, num_agents)
    waves = blank_waves(table.free, len(table.paths))
    attempts = jax.vmap(lambda draw: replan(table, planes, waves, draw)[0])(draws)
    lanes, slots = len(draws.agent), len(table.costs)
    ranks = jnp.argsort(jnp.argsort(attempts.slack - draws.allowance))[:, None]
    succeeded = attempts.num_placed == draws.size
    counts = succeeded[:, None] & (jnp.arange(MOST_MEMBERS) < draws.size[:, None])

    # First the lanes compete for their members, which leaves at most one new path for each agent.
    best = jnp.full(slots, -1).at[attempts.members].max(jnp.where(counts, ranks, -1))
    has_all = (~counts | (best[attempts.members] == ranks)).all(axis=1, keepdims=True)
    members = jnp.where(counts & has_all, attempts.members, slots)
    rank_of = jnp.full(slots, -1).at[members].set(ranks, mode="drop")
    paths = table.paths.T.at[members].set(attempts.paths[:, :MOST_MEMBERS], mode="drop").T
    costs = table.costs.at[members].set(attempts.costs[:, :MOST_MEMBERS], mode="drop")

    beaten = jnp.zeros(lanes + 1, bool).at[rank_of].max(_is_outranked(paths, rank_of))
    kept = (rank_of >= 0) & ~beaten[rank_of]
    return table._replace(
        paths=jnp.where(kept, paths, table.paths), costs=jnp.where(kept, costs, table.costs)
    )


def _is_outranked(paths: Array, ranks: Array) -> Array:
    """bool [N]: whether one of higher `ranks` [N] claims a cell or an edge of each of `paths`."""
    # The sum of two cells names the edge between them, in both directions.
    claims = jnp.concatenate([paths[1:], paths[:-1] + paths[1:]])
    agents = jnp.broadcast_to(jnp.arange(len(ranks)), claims.shape)
    claims, _, agents = lax.sort((claims, ranks[agents], agents), num_keys=2)
    outranked = claims[:, :-1] == claims[:, 1:]
    return jnp.zeros(len(ranks), bool).at[agents[:, :-1]].max(outranked)
