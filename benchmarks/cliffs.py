"""Work that is off the usual path, beside its nearest kin that is on it."""

from typing import Any

import jax
import numpy as np
from jax import lax

import jaxsim
from benchmarks.compiled import compiled_trial
from benchmarks.race import Contender, Report, race
from benchmarks.worker import Trial
from benchmarks.workloads import HARVEST, SMALL, three_channels

_READS = 16


def viewed(worlds: int, **options: Any) -> Trial:
    read, state, headings = three_channels(worlds, **options)

    def play(state: Any, headings: Any) -> Any:
        def step(_: Any, shift: Any) -> tuple[Any, None]:  # no two reads are of the same cells
            positions = (state.positions + shift) % SMALL["size"]
            return read(state.replace(positions=positions), headings), None

        return lax.scan(step, read(state, headings), np.arange(1, _READS))[0]

    return compiled_trial(play, (state, headings), _READS * headings.size)


def planned(autoreset: str) -> Trial:
    """128 steps of `pibt` with 500 agents on 128x128, with its set-up. The world does not end."""
    env, params = jaxsim.make("Pathfinding-v0", size=128, num_agents=500, max_steps=1000)
    batch = jaxsim.Batch(env, 1, autoreset=autoreset)

    def play(key: Any, params: Any) -> Any:
        return jaxsim.rollout(key, batch, "pibt", params, 128)

    return compiled_trial(play, (jax.random.key(0), params), 128 * 500)


def first_orders(docks: int) -> Trial:
    """A reset of Delivery with 1,000 robots on 128x128. With 0 docks, orders begin anywhere."""
    cells = np.zeros((128, 128), bool)
    cells[np.linspace(0, 127, docks + 2, dtype=int)[1:-1], 0] = True
    options = {"pickup_cells": cells} if docks else {}
    env, params = jaxsim.make("Delivery-v0", size=128, num_agents=1000, layout="empty", **options)
    return compiled_trial(env.reset, (jax.random.key(0), params), 1)


def _scanned(worlds: int, **options: Any) -> Contender:
    return Contender("workloads:scanned", {"worlds": worlds, **options})


def _times_over(usual: Contender, rounds: int, **others: Contender) -> Report:
    results = race({"usual": usual, **others}, rounds)
    return results, {f"time, {name}": results["usual"].over(results[name]) for name in others}


def views() -> Report:
    kinds = {"turned": {"turned": True}, "turned, with sight": {"turned": True, "opaque": True}}
    others = {
        name: Contender("cliffs:viewed", {"worlds": 32, **own}) for name, own in kinds.items()
    }
    return _times_over(Contender("cliffs:viewed", {"worlds": 32}), 41, **others)


def harvest() -> Report:
    """Tag has the same size of map, number of agents, size of window and number of channels."""
    tag = _scanned(256, task="Tag-v0", size=(18, 24), num_agents=7, max_steps=256)
    results = race({"harvest": _scanned(256, task=HARVEST), "Tag": tag}, 15)
    return results, {"rate over Tag": results["harvest"].over(results["Tag"])}


def sparse() -> Report:
    others = {
        "32 on 256x256": _scanned(64, size=256, num_agents=32),
        "256 on 1,024x1,024": _scanned(8, size=1024, num_agents=256),
    }
    return _times_over(_scanned(32, **SMALL), 11, **others)


def one_planner() -> Report:
    off, on = (Contender("cliffs:planned", {"autoreset": mode}) for mode in ("off", "same_step"))
    return _times_over(off, 7, **{"with auto-reset": on})


def docks() -> Report:
    usual, *others = (Contender("cliffs:first_orders", {"docks": n}) for n in (0, 1, 8, 100))
    return _times_over(usual, 7, **{f"{each.options['docks']} docks": each for each in others})
