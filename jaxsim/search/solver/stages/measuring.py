"""The first stage: each agent's distance to its goal, and the directions that lead there."""

import functools
from typing import Any

import jax
import numpy as np

from jaxsim.scenarios.scenario import first_repeat
from jaxsim.search.distances import wavefront
from jaxsim.search.distances.graph import Graph, build_graph
from jaxsim.search.pibt.corridors import survey
from jaxsim.search.solver import routes
from jaxsim.search.solver.pibt_runs import Routing
from jaxsim.search.solver.stages.first_plan import FirstPlan
from jaxsim.search.solver.stages.improving import improving
from jaxsim.search.solver.stages.instance import Instance, Stage, Turn
from jaxsim.xla.groups import items_at_once

# A search looks at the clock after this many of its words have been through four rounds.
_WORDS_PER_CALL = 2**23

_survey, _begin = jax.jit(survey), jax.jit(wavefront.begin)
_go_on = jax.jit(wavefront.go_on, donate_argnums=1)


class Measuring:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        _, slots, nodes = instance.shapes
        most = items_at_once(wavefront.bytes_per_goal(nodes), wavefront.goals_per_chunk(nodes))
        self._chunk = min(slots, 1 << (most.bit_length() - 1))

    def compile(self) -> None:
        compiled = self._instance.budget.compiled
        neighbours = jax.ShapeDtypeStruct((self._instance.shapes.nodes, 4), np.int32)
        ends = jax.ShapeDtypeStruct((self._chunk,), np.int32)
        self._begin = compiled(_begin, neighbours, ends)
        self._go_on = compiled(_go_on, neighbours, self._begin.out_info, 0)
        self._routes = compiled(routes.routes, neighbours, self._begin.out_info, ends, ends)
        self._survey = compiled(_survey, neighbours)

    def advance(self, turn: Turn) -> Stage | None:
        instance, count = self._instance, len(self._instance.starts)
        graph = build_graph(instance.walls, instance.shapes.nodes)
        starts, goals = graph.nodes(instance.starts), graph.nodes(instance.goals)
        num_chunks = -(-instance.shapes.slots // self._chunk)
        # With a first plan at hand, nothing needs the directions.
        shape = num_chunks if instance.best is None else 0, *self._routes.out_info[1].shape
        tables = np.zeros(shape, np.uint32)
        search = functools.partial(self._search, graph, starts, goals, tables)
        distances = list(turn.map(search, range(0, count, self._chunk)))
        if any(chunk is None for chunk in distances):
            return None
        instance.distances = np.concatenate(distances)[:count]
        instance.impossible = _why_impossible(instance)
        if instance.is_finished:
            return None
        if instance.best is not None:
            return improving(instance)
        present = instance.padded(np.ones(count, bool))
        arrays = jax.device_put((tables, instance.padded(goals), present))
        routing = Routing(self._survey(graph.neighbours), *arrays)
        return FirstPlan(instance, routing, instance.padded(starts))

    def _search(self, graph: Graph, starts: Any, goals: Any, tables: Any, first: int) -> Any:
        """The distances of the chunk of agents from `first` on, or None if the time runs out."""
        starts, goals = (
            np.resize(x[first : first + self._chunk], self._chunk) for x in (starts, goals)
        )
        neighbours = jax.device_put(graph.neighbours)
        search, stop = self._begin(neighbours, goals), 0
        while int(search.number) >= stop:
            if self._instance.budget.seconds_left() <= 0:
                return None
            stop = int(search.number) + max(_WORDS_PER_CALL // (2 * search.even.reached.size), 8)
            search = self._go_on(neighbours, search, stop)
        distances, table = self._routes(neighbours, search, starts, goals)
        if len(tables):
            tables[first // self._chunk] = table
        return np.asarray(distances)


def _why_impossible(instance: Instance) -> str:
    """Empty unless it is plain without a search."""
    if len(lost := np.flatnonzero(instance.distances == wavefront.UNREACHABLE)):
        more = f", nor can {len(lost) - 1} more" if len(lost) > 1 else ""
        goal = tuple(instance.goals[lost[0]].tolist())
        return f"agent {instance.agents[lost[0]]} cannot reach its goal {goal}{more}"
    if repeat := first_repeat(instance.goals):
        return "agents {} and {} have the same goal".format(*instance.agents[list(repeat)])
    return ""
