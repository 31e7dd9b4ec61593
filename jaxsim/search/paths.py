"""Shortest paths of single agents, for thousands of goals at once."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsim.inputs.values import is_traced, require_choice
from jaxsim.runtime.memory import require_memory
from jaxsim.scenarios.scenario import as_free_cells, as_walls
from jaxsim.search.costs.cheapest import WORKING_BYTES, cheapest, no_endings
from jaxsim.search.costs.tolls import FAR, as_costs, tolls_of
from jaxsim.search.costs.traffic import COST_NAMES, named_costs
from jaxsim.search.distances import octile, wavefront
from jaxsim.search.distances.fields import fields
from jaxsim.search.distances.graph import Graph, bucket, build_graph
from jaxsim.search.distances.wavefront import UNREACHABLE
from jaxsim.xla.groups import items_at_once, map_in_groups

_OCTILE_GOALS, _OCTILE_COSTS = 128, 2**25  # the most in one chunk, on a CPU
_OCTILE_BYTES = 16  # for each node and goal

_named_costs = jax.jit(named_costs, static_argnums=(0, 5))

# The cost from each of some nodes to the goal whose index in a chunk is at the same place.
_Costs = Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]


class ShortestPaths(NamedTuple):
    """The answers of `shortest_paths`, in NumPy arrays.

    Attributes:
        lengths: [Q], or -1 if out of reach. They are int32, or float64 with diagonal moves.
        reachable: bool [Q].
        paths: If asked for, each path's cells [moves + 1, 2]. One that is out of reach is empty.
    """

    lengths: NDArray[Any]
    reachable: NDArray[np.bool_]
    paths: list[NDArray[np.int32]] | None


def distance_fields(walls: Any, goals: Any, costs: Any = None) -> Array:
    """Count the straight moves from every cell to each of some goals. This cannot be traced.

    Args:
        walls: The map, as zeros and ones [H, W].
        goals: Free cells [G, 2].
        costs: What to count for each move in place of 1: integers [H, W, 5] as `Pibt` takes them,
            where 0 forbids a move, or "lanes" or "traffic". The traffic is that of a lifelong team
            with these goals, one for each agent.

    Returns:
        int32 [G, H, W] on the device, with -1 on walls and where the goal is out of reach.

    Raises:
        ValueError: A goal is off the map or on a wall, the costs are not valid, or the result
            cannot fit in memory.
    """
    walls, goals = _checked(walls, goal=goals)
    require_memory(f"{len(goals):,} distance fields", 4 * len(goals) * walls.size)
    if not len(goals):
        return jax.numpy.zeros((0, *walls.shape), np.int32)
    if costs is not None:
        return cast("Array", _cheapest_fields(_checked_tolls(costs, walls, goals), goals))
    graph = build_graph(walls)
    return cast("Array", fields(graph.neighbours, graph.node_at, graph.nodes(goals)))


def _checked_tolls(costs: Any, walls: Any, goals: Any) -> Array:
    if isinstance(costs, str):
        require_choice("costs", costs, COST_NAMES)
        costs = _named_costs(costs, walls, goals, goals, np.ones(len(goals), bool), False)
    tolls = tolls_of(as_costs(costs), walls)
    if not is_traced(tolls) and (np.asarray(tolls) % FAR).max(axis=0).sum(dtype=np.int64) >= FAR:
        raise ValueError(f"the dearest costs of all cells must add up to less than {FAR:,}")
    return tolls


@jax.jit
def _cheapest_fields(tolls: Array, goals: Array) -> Array:
    def one(tolls: Array, goal: Array) -> Array:
        field = cheapest(tolls, goal, no_endings(turns=False))[0]
        return jax.numpy.where(field < FAR, field, UNREACHABLE)

    return map_in_groups(one, tolls, goals, WORKING_BYTES * tolls[0].size)


def shortest_paths(
    walls: Any, starts: Any, goals: Any, diagonal: bool = False, *, paths: bool = False
) -> ShortestPaths:
    """Answer single-agent queries on one map. This cannot be traced.

    Args:
        walls: The map, as zeros and ones [H, W].
        starts: Free cells [Q, 2].
        goals: Free cells [Q, 2].
        diagonal: Whether diagonal moves are allowed. They cost √2, and cut no wall's corner.
        paths: Whether to return the paths' cells too.

    Returns:
        Each query's length, and its path if asked for.

    Raises:
        ValueError: A cell is off the map or on a wall, or a diagonal path is longer than 33,460.
    """
    walls, starts, goals = _checked(walls, start=starts, goal=goals)
    if len(starts) != len(goals):
        raise ValueError(f"there are {len(starts)} starts but {len(goals)} goals")
    graph = build_graph(walls)
    ends = graph.nodes(starts), graph.nodes(goals)
    if not diagonal:
        costs, found = _answer(graph, _Straight(graph), *ends, paths)
        return ShortestPaths(costs, costs != UNREACHABLE, found)

    costs, found = _answer(graph, _Diagonal(graph), *ends, paths)
    # A move that cuts no corner joins no cells that straight moves do not.
    lost = np.flatnonzero(costs == UNREACHABLE)
    detours, _ = _answer(graph, _Straight(graph), ends[0][lost], ends[1][lost], paths=False)
    if len(too_long := lost[detours != UNREACHABLE]):
        limit = f"{octile.MAX_LENGTH:,}, the limit with diagonal moves"
        raise ValueError(f"the path of query {too_long[0]} is longer than {limit}")
    reachable = costs != UNREACHABLE
    return ShortestPaths(np.where(reachable, octile.lengths(costs), UNREACHABLE), reachable, found)


def _checked(walls: Any, **cells: Any) -> tuple[Any, ...]:
    if is_traced(walls, *(value for value in cells.values() if isinstance(value, Array))):
        raise ValueError("this search cannot be traced; jaxsim.grid.Directions can")
    walls = as_walls(walls)
    return walls, *(as_free_cells(name, value, walls) for name, value in cells.items())


class _Straight:
    def __init__(self, graph: Graph) -> None:
        self.neighbours, self.move_costs = graph.neighbours, np.ones(4, np.int32)
        count = len(graph.neighbours)
        self.chunk = items_at_once(
            wavefront.bytes_per_goal(count), wavefront.goals_per_chunk(count)
        )

    def search(self, goals: NDArray[np.int32]) -> _Costs:
        front = jax.device_get(wavefront.search(self.neighbours, goals))
        return lambda nodes, goals: np.asarray(wavefront.distances(front, nodes, goals))


class _Diagonal:
    def __init__(self, graph: Graph) -> None:
        self.neighbours, self.move_costs = octile.eight_neighbours(graph), octile.MOVE_COSTS
        count = len(self.neighbours)
        on_cpu = min(max(_OCTILE_COSTS // count, 1), _OCTILE_GOALS)
        self.chunk = items_at_once(_OCTILE_BYTES * count, on_cpu)
        self._ways = jax.device_put((octile.plan_sweeps(graph, self.neighbours), self.neighbours))
        self._longest_line = bucket(max(graph.node_at.shape))

    def search(self, goals: NDArray[np.int32]) -> _Costs:
        table = np.asarray(octile.costs_from(*self._ways, goals, self._longest_line))
        return lambda *at: np.where(table[at] < octile.FAR, table[at], UNREACHABLE)


def _answer(
    graph: Graph, moves: _Straight | _Diagonal, starts: Any, goals: Any, paths: bool
) -> tuple[NDArray[np.int32], list[NDArray[np.int32]] | None]:
    """Each query's cost, and its path if asked. Queries with one goal share a search."""
    targets, target_of = np.unique(goals, return_inverse=True)
    chunk = min(moves.chunk, bucket(len(targets), least=32))
    costs = np.zeros(len(starts), np.int32)
    cells, found = graph.cells(), [np.zeros((0, 2), np.int32)] * len(starts)
    for first in range(0, len(targets), chunk):
        cost_of = moves.search(np.resize(targets[first : first + chunk], chunk))
        queries = np.flatnonzero(target_of // chunk == first // chunk)
        costs[queries] = cost_of(starts[queries], target_of[queries] - first)
        if paths:
            queries = queries[costs[queries] != UNREACHABLE]
            walks = _descend(moves, cost_of, starts[queries], target_of[queries] - first)
            for query, nodes in zip(queries, walks, strict=True):
                found[query] = cells[nodes]
    return costs, found if paths else None


def _descend(
    moves: _Straight | _Diagonal, cost_of: _Costs, nodes: Any, goals: Any
) -> Iterator[NDArray[np.int32]]:
    """The nodes of each walk from `nodes` [Q] down to its goal. All walk at once."""
    walkers = np.arange(len(nodes))
    trail = [(walkers, nodes)]
    while (going := cost_of(nodes, goals[walkers]) > 0).any():
        walkers, ahead = walkers[going], moves.neighbours[nodes[going]]
        rest = cost_of(ahead, goals[walkers, None])
        totals = np.where(rest == UNREACHABLE, np.iinfo(np.int32).max, rest + moves.move_costs)
        nodes = ahead[np.arange(len(ahead)), totals.argmin(axis=1)]
        trail.append((walkers, nodes))
    who, where = map(np.concatenate, zip(*trail, strict=True))
    yield from np.split(where[who.argsort(kind="stable")], np.bincount(who).cumsum())[:-1]
