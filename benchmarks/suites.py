"""What is raced against what. A suite gives its results, and the figures drawn from them."""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from benchmarks import cliffs, crowds, fleets, hosts, search, single_lanes, solving, sweeping, tasks
from benchmarks.ablation import ablation
from benchmarks.environments import python_of
from benchmarks.observations import observations
from benchmarks.order_logs import kiva, order_log
from benchmarks.pitfalls import pitfalls
from benchmarks.race import Contender, Report, Result, race
from benchmarks.release import release
from benchmarks.rendering import rendering
from benchmarks.survey import survey
from benchmarks.workloads import HUGE, LARGE, SMALL, TINY

SMALL_WORLDS = 32
_PILOT_ROUNDS = 7


def _scanned(worlds: int, **options: Any) -> Contender:
    return Contender("workloads:scanned", {"worlds": worlds, **options})


def _against_pogema(workload: dict[str, int], steps: int, **batches: tuple[int, ...]) -> Report:
    """The best batch depends on the CPU's caches. Early rounds pick it, and the rest measure it.

    `batches` has the sizes to try, by the kind of observation.
    """
    kinds = {
        kind: {f"{kind}, {n} worlds": _scanned(n, observation=kind, **workload) for n in sizes}
        for kind, sizes in batches.items()
    }
    peer = Contender("peers:pogema", {**workload, "steps": steps}, python_of("pogema"))
    contenders = {name: each for kind in kinds.values() for name, each in kind.items()}
    results = race(contenders | {"POGEMA": peer}, rounds=_PILOT_ROUNDS + 61)
    best = [
        max(kind, key=lambda name: sorted(results[name].rates[:_PILOT_ROUNDS])[-2])
        for kind in kinds.values()
    ]
    for result in results.values():
        del result.rates[:_PILOT_ROUNDS]
    return results, {f"times POGEMA: {n}": results[n].over(results["POGEMA"]) for n in best}


def small() -> Report:
    return _against_pogema(SMALL, steps=48, window=(16, 32, 64), pogema=(8, 16, 32))


def large() -> Report:
    return _against_pogema(LARGE, steps=3, window=(1, 2, 4))


def resets() -> Report:
    on, off = _scanned(SMALL_WORLDS), _scanned(SMALL_WORLDS, resets=False)
    results = race({"auto-reset": on, "no reset": off}, rounds=61)
    return results, {"time over no reset": results["no reset"].over(results["auto-reset"])}


def devices() -> Report:
    job = "workloads:scanned", {"worlds": 128}
    contenders = {
        "1 device, 1 core": Contender(*job),
        "1 device, 2 cores": Contender(*job, cores=2),
        "2 devices, 2 cores": Contender(*job, cores=2, cpu_devices=2),
    }
    *singles, both = (results := race(contenders, rounds=21)).values()
    return results, {"times the faster single device": min(map(both.over, singles))}


def huge() -> Report:
    """Both without resets, since a whole episode of "huge" would take minutes."""
    contenders = {
        "huge": _scanned(1, resets=False, steps=8, **HUGE),
        "large": _scanned(2, resets=False, **LARGE),
    }
    results = race(contenders, rounds=7)
    return results, {
        "time per agent-step over large": results["large"].over(results["huge"]),
        "peak GiB": results["huge"].peak_gib,
    }


def agents() -> Report:
    """At the density of "large", with about 4,096 agents in the batch where a world has fewer."""
    counts = 4, 64, 1024, 10_240, 102_400
    contenders = {
        str(n): _scanned(max(4096 // n, 1), size=round(8 * math.sqrt(n)), num_agents=n)
        for n in counts
    }
    results = race(contenders, rounds=7)
    return results, {
        "time per agent-step, 10,240 over 1,024": results["1024"].over(results["10240"])
    }


def worlds() -> Report:
    contenders = {str(count): _scanned(count) for count in (1, 4, 16, 32, 64, 256, 1024)}
    results = race(contenders, rounds=5)
    return results, {"1,024 worlds over the best": min(map(results["1024"].over, results.values()))}


def seeds() -> Report:
    results = race({"8 seeds x 8 worlds": _scanned(8, seeds=8), "64 worlds": _scanned(64)}, 21)
    mapped, plain = results.values()
    return results, {"time over one batch": plain.over(mapped)}


def collect() -> Report:
    """A sample is an active agent's observation and action."""
    job = "workloads:collected", {"worlds": 64, "steps": 128, **SMALL}
    contenders = {
        "1 device, 1 core": Contender(*job),
        "1 device, 2 cores": Contender(*job, cores=2),
        "2 devices, 2 cores": Contender(*job, cores=2, cpu_devices=2),
    }
    return race(contenders, rounds=7), {}


def compiling() -> Report:
    contenders = {
        str(n): Contender("workloads:compiling", {"size": 256, "num_agents": n})
        for n in (64, 16_384)
    }
    results = race(contenders, rounds=3)
    return results, {"time, 16,384 agents over 64": results["64"].over(results["16384"])}


def runners() -> Report:
    def job(way: str, size: dict[str, int], calls: int) -> Contender:
        return Contender("runners:stepped", {"way": way, "calls": calls, **size})

    many = {"runners": 1_000_000, "landmarks": 1000, "side": 1024}
    few = {"runners": 3, "landmarks": 2, "side": 6}
    contenders = {
        "many, jaxsim": job("jaxsim", many, 8),
        "many, NumPy": job("searchsorted", many, 1),
        "3, jaxsim": job("jaxsim", few, 4000),
        "3, NumPy": job("numpy", few, 4000),
        "3, conds compiled anew": job("conds", few, 1),
    }
    results = race(contenders, rounds=15)
    return results, {
        "many: times NumPy": results["many, jaxsim"].over(results["many, NumPy"]),
        "3: time over NumPy": results["3, NumPy"].over(results["3, jaxsim"]),
        "3: times the conds": results["3, jaxsim"].over(results["3, conds compiled anew"]),
    }


def loading() -> Report:
    ways = {way: Contender("loading:nested_lists", {"way": way}) for way in ("jaxsim", "numpy")}
    results = race(ways, rounds=15)
    return results, {"time over np.array": results["numpy"].over(results["jaxsim"])}


def adapters() -> Report:
    def adapter(name: str, python: str = sys.executable, **options: Any) -> Contender:
        return Contender(f"adapters:{name}", {"worlds": 256, **options}, python)

    contenders = {
        "VectorEnv": adapter("vector", mode="NEXT_STEP"),
        "VectorEnv, same step": adapter("vector", mode="SAME_STEP"),
        "gymnax": adapter("gymnax"),
        "JaxMARL": adapter("jaxmarl", python_of("jaxmarl")),
    }
    results = race({"scan": _scanned(256), **contenders}, rounds=7)
    return results, {
        f"{name} over scan": results[name].over(results["scan"]) for name in contenders
    }


def torchrl() -> Report:
    def adapter(worlds: int, **options: Any) -> Contender:
        return Contender("adapters:torchrl", {"worlds": worlds, **options}, python)

    python, task = python_of("torchrl"), {"num_agents": 16}
    contenders = {
        "TorchRL": adapter(256, **task),
        "TorchRL, no state": adapter(256, state=False, **task),
        "TorchRL, transformed": adapter(256, transformed=True, **task),
    }
    single = {"one world": adapter(1, **TINY), "PettingZoo": Contender("adapters:pettingzoo", TINY)}
    results = race({"scan": _scanned(256, **task), **contenders, **single}, rounds=11)
    figures = {f"{name} over scan": results[name].over(results["scan"]) for name in contenders}
    figures["one world over PettingZoo"] = results["one world"].over(results["PettingZoo"])
    return results, figures


def one_world() -> Report:
    contenders = {
        "Gymnasium": Contender("adapters:single", TINY),
        "PettingZoo": Contender("adapters:pettingzoo", TINY),
        "Gymnasium, inline": Contender("adapters:single", {"inline": True, **TINY}),
        "PettingZoo, inline": Contender("adapters:pettingzoo", {"inline": True, **TINY}),
    }
    peer = Contender("peers:pogema", {**TINY, "steps": 256}, python_of("pogema"))
    results = race(contenders | {"POGEMA": peer}, rounds=61)
    return results, {
        f"{name}: times POGEMA": results[name].over(results["POGEMA"]) for name in contenders
    }


def peers() -> Report:
    def peer(name: str, **options: Any) -> Contender:
        return Contender(f"peers:{name}", {"worlds": 64, "steps": 128, **options}, python_of(name))

    contenders = {
        "jaxsim, small": _scanned(SMALL_WORLDS),
        "memset": Contender("observations:filled", {"task": "Pathfinding-v0", "worlds": 32}),
        "Jumanji RobotWarehouse": peer("jumanji", task="RobotWarehouse-v0"),
        "Jumanji Connector": peer("jumanji", task="Connector-v3"),
        "JaxMARL simple_spread": peer("jaxmarl", agents=3),
    }
    return race(contenders, rounds=7), {}


def directions() -> Report:
    goals = {256: 256, 512: 64, 1024: 16, 2048: 4}
    contenders = {
        str(side): Contender("workloads:directions", {"side": side, "goals": count})
        for side, count in goals.items()
    }
    results = race(contenders, rounds=9)
    return results, {
        f"time of {side} over {side // 4}": results[str(side // 4)].over(results[str(side)])
        for side in (1024, 2048)
    }


def accelerators() -> Report:
    """Empty without one. An accelerator may take only one process, so these do not alternate."""
    probe = "import jax; print(jax.default_backend(), jax.device_count())"
    backend, count = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    results: dict[str, Result] = {}
    sizes = [("small", SMALL, 2**n) for n in (10, 13, 16)] + [
        ("large", LARGE, 2**n) for n in (6, 11)
    ]
    for name, workload, per_device in sizes if backend != "cpu" else ():
        options = {"worlds": per_device * int(count), **workload}
        label = f"{name}, {per_device} worlds on each of {count} x {backend}"
        results |= race({label: Contender("workloads:scanned", options, cores=None)}, rounds=7)
    return results, {}


SUITES: dict[str, Callable[[], Report]] = {
    suite.__name__: suite
    for suite in (
        *(small, large, observations, one_world, torchrl),
        *(resets, devices, huge, agents, worlds, seeds, collect),
        *(compiling, runners, loading, adapters, peers, directions, release, accelerators),
        *(cliffs.views, cliffs.harvest, cliffs.sparse, cliffs.one_planner, cliffs.docks, survey),
        *(pitfalls, tasks.fleet, tasks.foraging, tasks.foraging_agents, tasks.tag, rendering),
        *(order_log, kiva),
        *(tasks.delivery, tasks.robot_warehouse, tasks.robot_warehouse_agents),
        *(tasks.battle, tasks.battle_million),
        *(search.distances, search.lifelong, search.pibt, sweeping.sweep, fleets.league),
        *(fleets.league_2024, crowds.crowds, ablation, hosts.host_policy, hosts.pogema_agent),
        *(solving.solver_start, solving.crowded, solving.other_rules),
        single_lanes.single_lanes,
        *(solving.anytime, solving.solver, solving.puzzles, solving.warehouse, solving.pogema),
    )
}


def what_is_missing(name: str) -> str | None:
    own = dict.fromkeys(("pogema", "pogema_agent"), "JAXSIM_POGEMA")
    own |= dict.fromkeys(("league", "league_2024"), "JAXSIM_LEAGUE")
    own["kiva"] = "JAXSIM_MAPD"
    variable = own.get(name, "JAXSIM_MOVINGAI")
    with_maps = fleets, search, single_lanes, solving, sweeping
    needs_maps = SUITES[name].__module__ in [module.__name__ for module in with_maps]
    if (needs_maps or name in own) and variable not in os.environ:
        return f"{variable} names no folder"
    return (
        "chromium is not on PATH" if name == "rendering" and not shutil.which("chromium") else None
    )
