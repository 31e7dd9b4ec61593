"""The poses that an agent can have on a map, and its distance from each to its goal."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsim.grid.actions import NUM_DIRECTIONS, STEPS
from jaxsim.search.costs.poses import pack
from jaxsim.search.native import col_of, kept_on_disk, layer_of, row_of, tiny, unsigned, whole

UNREACHABLE = -1


class Graph(NamedTuple):
    """A node is a free cell, or for robots that turn, a free cell and a heading.

    There are V nodes. The number V itself stands for no node.
    """

    poses: NDArray[np.int32]  # [V]
    first_at: NDArray[np.int32]  # [H, W]: a cell's first node
    after: NDArray[np.int32]  # [V, 4]: where one action other than a wait leads
    before: NDArray[np.int32]  # [V, 4]: from where one leads here
    layers: int  # nodes for each cell

    def nodes(self, cells: Any, layers: Any = 0) -> NDArray[np.int32]:
        """[N], from cells [N, 2]."""
        found: NDArray[np.int32] = (self.first_at[*cells.T] + layers).astype(np.int32)
        return found


def graph_of(walls: NDArray[np.bool_], turns: bool) -> Graph:
    cells, layers = np.argwhere(~walls), NUM_DIRECTIONS if turns else 1
    nowhere = layers * len(cells)
    first_at = np.full(np.add(walls.shape, 2), nowhere, np.int32)
    first_at[1:-1, 1:-1][~walls] = own = np.arange(0, nowhere, layers, dtype=np.int32)
    after = before = np.stack([first_at[*(cells + 1 + step).T] for step in STEPS], axis=1)
    if turns:
        ways = np.arange(NUM_DIRECTIONS, dtype=np.int32)
        turned = [own[:, None] + (ways ^ flip) for flip in (2, 3)]  # onto the other axis
        driven = (np.minimum(after[:, to] + ways, nowhere) for to in (ways, ways ^ 1))
        after, before = (
            np.stack([ends, *turned, np.full_like(ends, nowhere)], axis=2).reshape(-1, 4)
            for ends in driven
        )
    poses = pack(cells[:, :1], cells[:, 1:], np.arange(layers)).astype(np.int32).ravel()
    tables = map(np.ascontiguousarray, (first_at[1:-1, 1:-1], after, before))
    return Graph(poses, *tables, layers)  # type: ignore[call-arg, arg-type]


def distances_between(walls: Any, starts: Any, goals: Any, layers: Any) -> NDArray[np.int32]:
    """[N], with no table kept. `layers` [N] are the robots' directions, or None."""
    graph = graph_of(walls, turns=layers is not None)
    ends = graph.nodes(starts, 0 if layers is None else layers), graph.nodes(goals)
    table, lengths = np.empty((1, len(graph.poses)), np.uint8), np.empty(len(starts), np.int32)
    for agent in range(len(starts)):
        start, goal, length = (array[agent : agent + 1] for array in (*ends, lengths))
        measure(graph, start, goal, table, length)
    return lengths


@tiny
def node_of(graph: Graph, pose: int) -> Any:
    return whole(graph.first_at[row_of(pose), col_of(pose)] + layer_of(pose))


@tiny
def gain(table: Any, here: int, there: int) -> Any:
    """How much nearer `there` is than `here`, which is next to it, by one agent's `table` [V]."""
    return whole(np.int8(table[unsigned(here)] - table[unsigned(there)]))


@kept_on_disk
def measure(graph: Graph, starts: Any, goals: Any, tables: Any, lengths: Any) -> Any:
    """A breadth-first search from each of the `goals` [N], which are cells' first nodes.

    It fills `tables`, uint8 [N, V], with the distances modulo 256, which is enough to compare
    neighbours, and `lengths` [N] with those of the `starts`. It gives the last goal's in full.
    """
    count = len(graph.poses)
    distances, queue = np.empty(count + 1, np.int32), np.empty(count + 1, np.int32)
    before = graph.before
    for agent in range(len(goals)):
        for node in range(count):
            distances[node] = UNREACHABLE
        distances[count], head, tail = 0, 0, graph.layers
        for layer in range(tail):
            queue[layer], distances[goals[agent] + layer] = goals[agent] + layer, 0
        while head < tail:
            here = unsigned(queue[unsigned(head)])
            further, head = distances[here] + 1, head + 1
            for way in range(NUM_DIRECTIONS):
                there = before[here, way]
                if distances[unsigned(there)] == UNREACHABLE:
                    distances[unsigned(there)], queue[unsigned(tail)] = further, there
                    tail += 1
        lengths[agent] = distances[starts[agent]]
        for node in range(count):
            tables[agent, node] = distances[node]
    return distances
