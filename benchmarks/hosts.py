"""Plain Python in a policy's place. `pogema_agent` needs the folder `JAXSIM_POGEMA`."""

import json
import os
import pkgutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import yaml

import jaxsim
from benchmarks.environments import pogema_beside_jaxsim, python_of
from benchmarks.race import ROOT, Contender, Report, race
from benchmarks.worker import Trial
from benchmarks.workloads import SMALL
from jaxsim.adapters import from_pogema
from jaxsim.policies.episodes import Player, episode_batch, play_compiled

_WORLDS, _AGENTS, _EPISODES = 128, 32, 128


def host_policy() -> Report:
    ways = {way: Contender("hosts:waiting", {"way": way}, cores=2) for way in ("jax", "host")}
    results = race(ways, rounds=15)
    return results, {"host over JAX": results["host"].over(results["jax"])}


def waiting(way: str) -> Trial:
    """Episodes as `evaluate` plays them, in which every observation is computed."""
    env, params = jaxsim.make("Pathfinding-v0", **SMALL)
    policies: dict[str, Any] = {
        "jax": lambda key, obs: jnp.zeros(len(obs), jnp.int32),
        "host": jaxsim.host_policy(lambda obs: np.zeros(obs.shape[:2], np.int32), batched=True),
    }
    key = jax.random.key(0)
    player = Player.compile(key, episode_batch(env, _WORLDS), policies[way], params)
    work = _WORLDS * env.num_agents * int(params.max_steps)
    return Trial(lambda: play_compiled(key, player, params, None), work, player.compile_seconds)


def pogema_agent() -> Report:
    """POGEMA's A* on the random suite, once in each simulator. Ours includes its compilation."""
    folder = Path(os.environ["JAXSIM_POGEMA"])
    texts = list(yaml.safe_load((folder / "01-random/maps.yaml").read_text()).values())
    job = json.dumps({"maps": texts[:_EPISODES], "agents": _AGENTS}).encode()
    command = python_of("pogema"), "-m", "benchmarks.pogema_a_star"
    theirs = json.loads(subprocess.check_output(command, input=job, cwd=ROOT))

    sys.path.insert(0, pogema_beside_jaxsim())
    policy = from_pogema(pkgutil.resolve_name("pogema:BatchAStarAgent"))
    started = time.perf_counter()
    options = {"suites": "random", "agents": _AGENTS, "episodes": _EPISODES}
    (ours,) = jaxsim.benchmark_pogema(folder, policy, **options)
    ours["seconds"] = time.perf_counter() - started
    sides = {"jaxsim": ours, "POGEMA": theirs}
    names = "seconds", "CSR", "ISR", "SoC", "makespan"
    return {}, {f"{name} in {side}": row[name] for name in names for side, row in sides.items()}
