"""The second stage: runs of PIBT side by side, until one brings every agent to its goal."""

import dataclasses
import math
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxsim.grid import MOVES
from jaxsim.search.solver.pibt_runs import Progress, Routing, advance
from jaxsim.search.solver.stages.improving import improving
from jaxsim.search.solver.stages.instance import Instance, Stage, Turn, as_paths
from jaxsim.search.solver.stages.listing import Listing, is_puzzle
from jaxsim.xla.groups import items_at_once

# A worker on a CPU gets runs until they hold this many agents: fewer leave the kernels too short.
_AGENTS_IN_FLIGHT = 256
_MOST_RUNS_ON_A_CPU, _MOST_RUNS = 8, 64
_BYTES_PER_NODE = 16  # of a run
# Pieces without progress after which a run is given up, at first. It grows with each failure.
_PATIENCE = 24
# A stalled run's `Progress.unrest`, by the number of those pieces. The list repeats.
_UNREST = (0, 0, 0, 32, 0, 128, 0, 256)
# In a stack, a scenario without a plan gets longer turns than those that have one.
_URGENCY = 4


@dataclasses.dataclass
class _Run:
    progress: Progress
    actions: list[NDArray[np.int8]] = dataclasses.field(default_factory=list)  # [steps, N] each
    least_distance: float = math.inf
    stalled: int = 0  # pieces


class FirstPlan:
    def __init__(self, instance: Instance, routing: Routing, starts: NDArray[np.int32]) -> None:
        self._instance, self._routing, self._starts = instance, routing, starts
        _, slots, nodes = instance.shapes
        on_cpu = min(max(_AGENTS_IN_FLIGHT // slots, 1), _MOST_RUNS_ON_A_CPU)
        self._runs_per_group = min(items_at_once(_BYTES_PER_NODE * nodes, on_cpu), _MOST_RUNS)
        self._groups = [self._new_group()]

    def compile(self) -> None:
        stacked = _stacked(self._groups[0])
        self._advance = self._instance.budget.compiled(advance, self._routing, stacked)

    def advance(self, turn: Turn) -> Stage | None:
        instance, budget = self._instance, self._instance.budget
        self._groups += [self._new_group() for _ in range(turn.workers - len(self._groups))]
        groups, stop = self._groups[: turn.workers], budget.seconds() + _URGENCY * turn.seconds
        while budget.seconds() < stop and budget.seconds_left() > 0 and not instance.is_finished:
            for runs, (stacked, actions) in zip(
                groups, list(turn.map(self._piece, groups)), strict=True
            ):
                for index, run in enumerate(runs):
                    run.progress = Progress(*(field[index] for field in stacked))
                    run.actions.append(actions[index])
                    runs[index] = self._follow(run)
            if instance.best is not None:
                instance.iterations += 1
                return improving(instance)
            if instance.iterations and is_puzzle(instance):
                return Listing(instance)
        return self

    def _piece(self, runs: list[_Run]) -> Any:
        return jax.device_get(self._advance(self._routing, _stacked(runs)))

    def _new_group(self) -> list[_Run]:
        return [self._new_run() for _ in range(self._runs_per_group)]

    def _new_run(self) -> _Run:
        instance, rng = self._instance, self._instance.rng
        distances = instance.padded(np.asarray(instance.distances))
        # Among a few agents, a wait or a detour that PIBT would never choose is often the way out.
        unrest = int(rng.integers(2)) * 128 // max(int(np.count_nonzero(distances)), 1)
        # Agents with far to go come first. That measured a tenth cheaper than the reverse.
        urgency = distances + rng.random(len(distances)) * 2 ** rng.uniform(0, 4)
        priorities, seed = urgency.argsort().argsort(), rng.integers(2**32)
        return _Run(Progress(self._starts, distances, 0 * distances, priorities, 0, seed, unrest))

    def _follow(self, run: _Run) -> _Run:
        """After a piece, a run has arrived, goes on, is shaken, or makes room for a new one."""
        instance, distance = self._instance, int(run.progress.distances.sum())
        run.stalled = 0 if distance < run.least_distance else run.stalled + 1
        run.least_distance = min(run.least_distance, distance)
        if distance == 0:
            steps = MOVES[np.concatenate(run.actions)[:, : len(instance.starts)]]
            positions = np.concatenate([instance.starts[None], steps]).cumsum(0, np.int32)
            instance.offer(as_paths(positions))
        elif run.stalled > _PATIENCE * (
            1 + instance.iterations / len(self._groups) / self._runs_per_group
        ):
            instance.iterations += 1
            return self._new_run()
        elif run.stalled:
            # A livelock is a cycle of priorities and choices, so both are disturbed.
            priorities = instance.rng.permutation(len(self._starts))
            unrest = _UNREST[run.stalled % len(_UNREST)]
            run.progress = run.progress._replace(priorities=priorities, unrest=unrest)
        else:
            run.progress = run.progress._replace(unrest=0)
        return run


def _stacked(runs: list[_Run]) -> Progress:
    def field(name: str) -> Any:
        dtype = np.uint32 if name == "seed" else np.int32
        return np.array([getattr(run.progress, name) for run in runs], dtype)

    return Progress(*map(field, Progress._fields))
