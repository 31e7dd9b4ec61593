"""What is timed and checked on an accelerator. A rehearsal takes batches that suit a CPU."""

import functools
import os
import statistics
import time
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks import workloads
from benchmarks.check_accelerator import CHECKS, HAS_NUMBA, compare, scenario
from benchmarks.worker import Trial
from benchmarks.workloads import HARVEST, LARGE, SMALL
from jaxsim.policies import Lookahead, Random, Shielded

Results = Iterator[tuple[str, dict[str, Any]]]
Trials = dict[str, Callable[[], Trial]]

_ROUNDS = 5
_SECONDS_TO_SOLVE = 5


def run_part(part: str, rehearsing: bool, done: Container[str]) -> Results:
    """Each result of a part but those that are `done`, as soon as it is known."""
    if part == "check":
        left = {name: check for name, check in CHECKS.items() if name not in done}
        return ((name, {"differences": wrong}) for name, wrong in compare(jax.devices()[0], left))
    if part == "solve":
        return _solve_on_each(done)
    trials = _TRIALS[part](256 if rehearsing else 1)
    return _time_all({name: make for name, make in trials.items() if name not in done})


def _scanned(name: str, worlds: int, *task: str, **options: Any) -> Trials:
    make = functools.partial(workloads.scanned, worlds, *task, sharded=False, **options)
    return {f"{name}, {worlds} worlds: agent-steps/s": make}


def _step(less: int) -> Trials:
    return _scanned("small", 16_384 // less, **SMALL)


def _sizes(less: int) -> Trials:
    trials = {}
    for name, options, sizes in (
        ("small", SMALL, (1024, 4096, 65_536)),
        ("large", LARGE, (256, 2048)),
    ):
        for worlds in sizes:
            trials |= _scanned(name, worlds // less, **options)
    return trials


def _tasks(less: int) -> Trials:
    trials = _scanned("POGEMA's observation", 16_384 // less, observation="pogema")
    for task in ("Fleet-v0", "Delivery-v0", "Landmarks-v0", "Tag-v0"):
        trials |= _scanned(task, 16_384 // less, task)
    for task in ("Foraging-v0", "RobotWarehouse-v0", HARVEST):
        trials |= _scanned(task, 262_144 // less, task)
    return trials


def _policies(less: int) -> Trials:
    few = {"size": 16, "num_agents": 32, "max_steps": 2}
    trials = {
        f"{name}, {worlds} worlds: agent-steps/s": functools.partial(
            workloads.played, policy, worlds, **options
        )
        for name, policy, worlds, options in (
            ("pibt on large", "pibt", 1, LARGE),
            ("pibt on small", "pibt", 4096 // less, SMALL),
            ("shielded random on small", Shielded(Random()), 4096 // less, SMALL),
            *[("lookahead on 16x16", Lookahead(rounds=1), 1, few)] * HAS_NUMBA,
            ("host policy on small", jaxsim.host_policy(_waiting), 4, SMALL),
        )
    }
    searches = functools.partial(workloads.directions, 256, 1024 // less)
    return trials | {"directions on 256x256: goals/s": searches}


def _waiting(obs: np.ndarray) -> np.ndarray:
    return np.zeros(len(obs), np.int32)


def _learning(less: int) -> Trials:
    update = functools.partial(workloads.ppo_update, 4096 // less)
    return {f"PPO update, {4096 // less} worlds: agent-steps/s": update}


_TRIALS = {each.__name__[1:]: each for each in (_step, _sizes, _tasks, _policies, _learning)}


def _time_all(trials: Trials) -> Results:
    """As many as there are cores are compiled side by side, and then timed alone."""
    names, cores = list(trials), os.cpu_count() or 1
    for first in range(0, len(names), cores):
        with ThreadPoolExecutor(cores) as pool:
            prepared = {name: pool.submit(trials[name]) for name in names[first:][:cores]}
        for name in list(prepared):
            try:
                rates = _rates(prepared.pop(name).result())
            except Exception as error:  # a batch that is too large must not hide the others
                print(f"  {name} FAILED: {error!r:.500}", flush=True)
                yield name, {"error": repr(error)}
            else:
                print(f"  {name:70}{statistics.median(rates):18,.0f}", flush=True)
                yield name, {"rate": statistics.median(rates), "rates": rates}


def _rates(trial: Trial) -> list[float]:
    trial.run()
    rates = []
    for _ in range(_ROUNDS):
        started = time.perf_counter()
        trial.run()
        rates.append(trial.work / (time.perf_counter() - started))
    return rates


def _solve_on_each(done: Container[str]) -> Results:
    """What `solve` reaches in the same time. The CPU may use all of the host's cores."""
    for side, agents in (32, 200), (256, 2000):
        for device in dict.fromkeys([jax.devices("cpu")[0], jax.devices()[0]]):
            name = f"solve, {agents} agents on {side}x{side}, {device.platform}: cost over bound"
            if name in done:
                continue
            with jax.default_device(device):
                plan = jaxsim.solve(scenario(side, agents), _SECONDS_TO_SOLVE)
            ratio = plan.sum_of_costs / plan.lower_bound if plan.solved else None
            print(f"  {name:70}{ratio}", flush=True)
            yield name, {"ratio": ratio, "seconds": plan.seconds, "history": plan.history}
