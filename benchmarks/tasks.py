"""The suites of Fleet, Delivery, Foraging, the robot warehouse, Tag and Battle."""

import math
from typing import Any

from benchmarks.environments import python_of
from benchmarks.race import Contender, Report, Result, race

# lbforaging's Foraging-8x8-2p-2f-v3, which is also the size of Jumanji's LevelBasedForaging-v0.
STANDARD = {"size": 8, "num_agents": 2, "num_food": 2, "max_steps": 50}
WORLDS = 512


def _ours(task: str, worlds: int, **options: Any) -> Contender:
    return Contender("workloads:scanned", {"task": task, "worlds": worlds, **options})


def foraging() -> Report:
    contenders = {
        "jaxsim": _ours("Foraging-v0", WORLDS, steps=400, **STANDARD),
        "lbforaging": Contender(
            "peers:lbforaging", STANDARD | {"steps": 500}, python_of("lbforaging")
        ),
        "Jumanji": Contender(
            "peers:jumanji_foraging", STANDARD | {"worlds": WORLDS}, python_of("jumanji")
        ),
    }
    return _against_peers(contenders)


def robot_warehouse() -> Report:
    id = "rware-tiny-4ag-v2"
    jumanji = {"worlds": WORLDS, "steps": 100}
    return _against_peers(
        {
            "jaxsim": _ours(id, WORLDS),
            "rware": Contender("peers:rware", {"id": id, "steps": 500}, python_of("rware")),
            "Jumanji": Contender("peers:jumanji_warehouse", jumanji, python_of("jumanji")),
        }
    )


def robot_warehouse_agents() -> Report:
    """With 5x5 windows, about 12 cells for each robot, and 10,000 robots in the batch."""
    contenders = {
        str(n): _ours(
            f"rware-2s-{blocks}-8h-{n}ag-{n}req-indiv-v2", 10_000 // n, observation="window"
        )
        for n, blocks in {10: "1x3", 100: "4x11", 1000: "12x37"}.items()
    }
    results = race(contenders, rounds=9)
    return results, {"time per agent-step, 1,000 over 100": results["100"].over(results["1000"])}


def _against_peers(contenders: dict[str, Contender]) -> Report:
    results = race(contenders, rounds=15)
    peers = [name for name in contenders if name != "jaxsim"]
    return results, {f"times {name}": results["jaxsim"].over(results[name]) for name in peers}


def foraging_agents() -> Report:
    """With windows, and one food for every two agents."""
    options = {n: {"observation": "window", "num_food": n // 2} for n in (10, 100, 1000)}
    results = _by_agents("Foraging-v0", options)
    return results, {"time per agent-step, 1,000 over 100": results["100"].over(results["1000"])}


def tag() -> Report:
    results = _by_agents("Tag-v0", {n: {} for n in (100, 1000, 10_000)})
    ratio = results["1000"].over(results["10000"])
    return results, {"time per agent-step, 10,000 over 1,000": ratio}


def fleet() -> Report:
    """Against lifelong Pathfinding, and against the default, which hands out no goals."""
    small = {"worlds": 32, "size": 32, "num_agents": 64}
    contenders = {
        "Fleet": _ours("Fleet-v0", **small),
        "Pathfinding, next": _ours("Pathfinding-v0", on_goal="next", **small),
        "Pathfinding, stay": _ours("Pathfinding-v0", **small),
    }
    results = race(contenders, rounds=15)
    others = list(contenders)[1:]
    return results, {f"Fleet over {name}": results["Fleet"].over(results[name]) for name in others}


def delivery() -> Report:
    """Random robots finish few orders, which spares the assignment. So eager ones are timed too."""
    small = {"worlds": 32, "size": 32, "num_agents": 64}
    results, figures = {}, {}
    for robots, own in {"random": {}, "eager": {"eager": True, "layout": "empty"}}.items():
        rules = {f"{rule}, {robots}": rule for rule in ("first", "nearest")}
        contenders = {n: _ours("Delivery-v0", assign=r, **small, **own) for n, r in rules.items()}
        fleet = f"Fleet, {robots}"
        results |= race(contenders | {fleet: _ours("Fleet-v0", **small, **own)}, rounds=9)
        figures |= {f"{name} over Fleet": results[name].over(results[fleet]) for name in rules}
    return results, figures


def _by_agents(task: str, options: dict[int, dict[str, Any]]) -> dict[str, Result]:
    """16 cells for each agent, and 10,000 agents in the batch."""
    contenders = {
        str(n): _ours(task, 10_000 // n, size=round(4 * math.sqrt(n)), num_agents=n, **own)
        for n, own in options.items()
    }
    return race(contenders, rounds=9)


def battle() -> Report:
    """One world of each side, with MAgent2's own observation. Both sides reset once in a trial."""
    contenders, sides = {}, {45: 1000, 200: 100}
    for size, steps in sides.items():
        job = {"size": size, "steps": steps}
        contenders[f"jaxsim, {size}"] = _ours("battle_v4", 1, size=size, max_steps=steps)
        contenders[f"MAgent2, {size}"] = Contender("peers:magent", job, python_of("magent"))
    results = race(contenders, rounds=15)
    return results, {
        f"times MAgent2, {size}": results[f"jaxsim, {size}"].over(results[f"MAgent2, {size}"])
        for size in sides
    }


def battle_million() -> Report:
    """In uint8, beside batches that fit the caches. All are without resets."""
    contenders = {
        "1,002,528 agents": _ours("Battle-v0", 1, size=3540, resets=False, steps=16),
        "3,200 agents": _ours("Battle-v0", 1, size=200, resets=False, steps=200),
        "4 worlds of 162": _ours("Battle-v0", 4, resets=False),
    }
    million, *others = (results := race(contenders, rounds=5)).values()
    return results, {
        "rate over the best": min(map(million.over, others)),
        "peak GiB": million.peak_gib,
    }
