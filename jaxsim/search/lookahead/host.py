"""One step of Lookahead's planning, on the host. Each world takes a core."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from jaxsim.runtime.devices import num_cores
from jaxsim.search.lookahead import congestion
from jaxsim.search.lookahead.chains import push_in_chains
from jaxsim.search.lookahead.nudges import nudge, tails_of
from jaxsim.search.lookahead.problem import Memory, Problem
from jaxsim.search.lookahead.settings import SETTINGS, SHUT, WITH_ONE_GOAL


@dataclasses.dataclass(frozen=True)
class Improver:
    """A callback. `horizon` and `rounds` are chosen in each step if they are None."""

    horizon: int | None
    rounds: int | None
    detours: bool  # whether recent traffic adds to the costs

    def __call__(self, arguments: Any) -> tuple[Any, Memory]:
        """The next plan and memory. All arrays may have the same leading axes of worlds."""
        seed, _, *results = arguments

        def one_world(index: tuple[int, ...]) -> None:
            own = jax.tree.map(lambda leaf: leaf[index], arguments)
            found = self._improve(*own)
            for leaf, new in zip(*map(jax.tree.leaves, (results, found)), strict=True):
                leaf[index] = new

        worlds = list(np.ndindex(seed.shape[:-1]))
        with ThreadPoolExecutor(num_cores()) as pool:
            list((pool.map if len(worlds) > 1 else map)(one_world, worlds))
        return results[0], results[1]

    def _improve(
        self, seed: Any, problem: Problem, plan: Any, memory: Memory
    ) -> tuple[Any, Memory]:
        settings = SETTINGS if problem.lifelong else WITH_ONE_GOAL
        rng, count = np.random.default_rng(seed), int(problem.movable.sum())
        if not problem.lifelong:
            memory = congestion.with_turn_of_pibt(settings, problem, memory)
        if not count or memory.pibt_steps:
            return plan, memory
        horizon, steepness, oncoming_cost = (
            np.interp(memory.crowding, settings.crowding, values)
            for values in (settings.horizon, settings.steepness, settings.oncoming_cost)
        )
        horizon = self.horizon or round(horizon)
        rounds = np.clip(settings.attempts // count, settings.least_rounds, settings.most_rounds)
        effort = count * int(self.rounds or rounds)
        weights = congestion.weights_of(settings, problem, memory, plan[:, 0], steepness)
        leaders = np.lexsort((-weights, ~problem.movable))[:count]

        layers = len(problem.steps)
        depth = min(settings.turning_tail if layers > 1 else settings.stepping_tail, horizon)
        tails = tails_of(tuple(map(tuple, problem.steps.tolist())), depth)
        given = rng, settings, problem, weights, leaders, (near := plan[:, : horizon + 1].copy())
        nudge(*given, tails, effort)
        if horizon > depth:
            push_in_chains(*given, effort)
        plan = near.take(range(plan.shape[1]), axis=1, mode="clip")

        memory = congestion.remembered(settings, problem, memory, plan)
        if self.detours and memory.time % settings.renewal == 0:
            is_small = count * layers * (problem.tolls[0] < SHUT).sum() <= settings.most_distances
            added = is_small * oncoming_cost * congestion.oncoming_flows(memory)
            memory = memory._replace(detours=np.rint(added))
        return plan, memory


def compile_for(problem: Problem) -> None:
    """Let Numba compile or load its programs now, so that no step is charged for it."""
    blank = jax.tree.map(lambda leaf: np.zeros([1] * leaf.ndim, leaf.dtype)[()], problem)
    nobody, plan = np.zeros(0, np.intp), np.zeros((1, 2), np.int32)
    given = np.random.default_rng(), SETTINGS, blank, np.ones(1), nobody, plan
    nudge(*given, tails_of(((0,),), 1), 0)
    push_in_chains(*given, 0)
