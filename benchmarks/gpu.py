"""Check an accelerator against the CPU, then time it. Run nothing else meanwhile.

Exits with 0 if all agrees, 1 if something differs or fails, and 2 if there is no accelerator.
"""

import argparse
import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks import workloads
from benchmarks.check_accelerator import (
    CHECKS,
    HAS_NUMBA,
    NO_ACCELERATOR,
    TOLERANCE,
    compare,
    scenario,
)
from benchmarks.worker import Trial
from jaxsim.policies import Lookahead, Random, Shielded

_ROUNDS = 5


def trials(rehearsing: bool) -> dict[str, Callable[[], Trial]]:
    """A rehearsal runs the same programs in batches that a CPU can take."""
    less = 256 if rehearsing else 1
    made = {}
    for name, options, sizes in (
        ("small", workloads.SMALL, (1024, 4096, 16_384, 65_536)),
        ("large", workloads.LARGE, (256, 2048)),
    ):
        for worlds in (size // less for size in sizes):
            trial = functools.partial(workloads.scanned, worlds, sharded=False, **options)
            made[f"{name}, {worlds} worlds: agent-steps/s"] = trial
    for task, worlds, options in (
        ("Pathfinding-v0", 16_384, {"observation": "pogema"}),
        *((task, 16_384, {}) for task in ("Fleet-v0", "Delivery-v0", "Landmarks-v0", "Tag-v0")),
        *((task, 262_144, {}) for task in ("Foraging-v0", "RobotWarehouse-v0")),
    ):
        name = ", ".join([task, *options.values(), f"{worlds // less} worlds: agent-steps/s"])
        made[name] = functools.partial(
            workloads.scanned, worlds // less, task, sharded=False, **options
        )
    few = {"size": 16, "num_agents": 32, "max_steps": 2}
    for name, policy, worlds, options in (
        ("pibt on large", "pibt", 1, workloads.LARGE),
        ("pibt on small", "pibt", 4096 // less, workloads.SMALL),
        ("shielded random on small", Shielded(Random()), 4096 // less, workloads.SMALL),
        *[("lookahead on 16x16", Lookahead(rounds=1), 1, few)] * HAS_NUMBA,
        ("host policy on small", jaxsim.host_policy(_waiting), 4, workloads.SMALL),
    ):
        trial = functools.partial(workloads.played, policy, worlds, **options)
        made[f"{name}, {worlds} worlds: agent-steps/s"] = trial
    return made | {
        "directions on 256x256: goals/s": functools.partial(
            workloads.directions, 256, 1024 // less
        ),
        f"PPO update, {4096 // less} worlds: agent-steps/s": functools.partial(
            workloads.ppo_update, 4096 // less
        ),
    }


def _waiting(obs: np.ndarray) -> np.ndarray:
    return np.zeros(len(obs), np.int32)


def solve_on_each(devices: list[Any], seconds: float) -> Iterator[tuple[str, dict[str, Any]]]:
    """What `solve` reaches in the same time. The CPU may use all of the host's cores."""
    for side, agents in (32, 200), (256, 2000):
        for device in devices:
            name = f"solve, {agents} agents on {side}x{side}, {device.platform}: cost over bound"
            with jax.default_device(device):
                plan = jaxsim.solve(scenario(side, agents), seconds)
            ratio = plan.sum_of_costs / plan.lower_bound if plan.solved else None
            print(f"{name:70}{ratio}", flush=True)
            yield name, {"ratio": ratio, "seconds": plan.seconds, "history": plan.history}


def time_all(makers: dict[str, Callable[[], Trial]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """All are compiled side by side first, and then timed alone."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        prepared = {name: pool.submit(make) for name, make in makers.items()}
    for name in makers:
        try:
            trial = prepared.pop(name).result()
            trial.run()
            rates = [trial.work / _seconds(trial.run) for _ in range(_ROUNDS)]
        except Exception as error:  # a batch that is too large must not hide the others
            print(f"{name} FAILED: {error!r:.500}", flush=True)
            yield name, {"error": repr(error)}
        else:
            print(f"{name:70}{statistics.median(rates):18,.0f}", flush=True)
            yield name, {"rate": statistics.median(rates), "rates": rates}


def _seconds(run: Callable[[], Any]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "gpu.json")
    parser.add_argument("--rehearse", action="store_true", help="let the CPU stand in")
    args = parser.parse_args()
    started, device = time.perf_counter(), jax.devices()[0]
    if device.platform == "cpu" and not args.rehearse:
        print(f"{NO_ACCELERATOR}, or pass --rehearse", file=sys.stderr)
        return 2

    report: dict[str, Any] = {"device": device.device_kind, "jax": jax.__version__}
    report |= {"rehearsal": args.rehearse, "tolerance": TOLERANCE, "cores": os.cpu_count()}
    args.out.parent.mkdir(parents=True, exist_ok=True)
    stages = {
        "differences": compare(device, CHECKS),
        "timings": time_all(trials(args.rehearse)),
        "plans": solve_on_each(list(dict.fromkeys([jax.devices("cpu")[0], device])), 5),
    }
    report |= {stage: {} for stage in stages}
    for stage, results in stages.items():
        # Each result is saved as it comes, since time on an accelerator may be cut short.
        for name, result in results:
            report[stage][name], report["seconds"] = result, time.perf_counter() - started
            draft = args.out.with_name(f"{args.out.name}.part")
            draft.write_text(json.dumps(report, indent=1))
            draft.replace(args.out)
    print(f"Wrote {args.out} after {report['seconds']:.0f} seconds")
    failed = any("error" in timing for timing in report["timings"].values())
    return int(failed or any(report["differences"].values()))


if __name__ == "__main__":
    sys.exit(main())
