"""Check that an accelerator gives the CPU's results. It is a part of `make gpu`."""

import functools
import importlib.util
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from scipy import ndimage

import jaxsim
from benchmarks.workloads import HARVEST
from jaxsim.adapters import to_gymnasium_vector
from jaxsim.policies import Lookahead, Pibt, Shielded

# For floats, both relative and absolute. Devices round quotients and fused sums differently.
TOLERANCE = 1e-6
NO_ACCELERATOR = "JAX finds no accelerator; install the cuda or the tpu extra"


def episodes(
    id: str = "Pathfinding-v0", policy: Any = "random", worlds: int = 96, **options: Any
) -> Any:
    """Two episodes and more in each world. By default, there is more than one chunk of resets."""

    def keep(state: Any, ts: jaxsim.BatchTimeStep) -> Any:
        return state, ts.replace(final_state=None, final_obs=None)

    env, params = jaxsim.make(id, max_steps=7, step_reward=-0.01, **options)
    return jaxsim.rollout(jax.random.key(0), jaxsim.Batch(env, worlds), policy, params, 16, keep)


def weighted_stack() -> Any:
    stack = [scenario(side, agents=side) for side in range(8, 24)]
    return episodes(scenarios=stack, scenario_weights=np.linspace(0.01, 3, len(stack)))


def searches() -> Any:
    """On a map that is wide enough for a CPU to search it in tiles."""
    world = jax.device_get(scenario(272, agents=40))
    queries = world.walls, world.starts, world.goals
    return {
        "directions": jax.jit(jaxsim.grid.Directions.create)(world.walls, world.goals),
        "fields": jaxsim.distance_fields(world.walls, world.goals),
        "straight": jaxsim.shortest_paths(*queries, paths=True),
        "diagonal": jaxsim.shortest_paths(*queries, diagonal=True, paths=True),
    }


def line_of_sight() -> Any:
    world, Layer = scenario(24, agents=90), jaxsim.grid.Layer
    agents = np.arange(90)
    teams = [
        Layer.of_agents(world.starts, agents * (agents % 2 == t), (24, 24), bits=7) for t in (0, 1)
    ]
    layers = [Layer(world.walls, outside=1, opaque=True), Layer.by_team(teams, agents % 2)]
    return jaxsim.grid.View(6, round=True).read(layers, world.starts, world.used, agents % 4 + 1)


def solved() -> Any:
    """The plans themselves differ, as an accelerator tries more at once. `solve` checks each."""
    stack = [scenario(16, agents=40), scenario(12, agents=20), scenario(10, agents=12)]
    plans = jaxsim.solve(stack, max_iterations=4)
    is_near_bound = plans.sum_of_costs <= 2 * plans.lower_bound
    return plans.solved, plans.lower_bound, is_near_bound


def _on_the_host(key: np.ndarray, obs: np.ndarray) -> np.ndarray:
    return (np.random.default_rng(key).integers(5, size=len(obs)) + obs.sum((1, 2, 3), int)) % 5


def landmark_hits() -> Any:
    rng = np.random.default_rng(0)
    positions, landmarks = rng.integers(0, 64, (10_000, 2)), rng.integers(0, 64, (500, 2))
    return jaxsim.landmark_step(rng.integers(-2, 3, positions.shape), positions, (0, 63), landmarks)


def adapter() -> Any:
    task = jaxsim.make("Pathfinding-v0", size=12, num_agents=4, layout="empty", max_steps=5)
    envs = to_gymnasium_vector(*task, 8, autoreset_mode="same_step")
    actions = np.random.default_rng(0).integers(0, 5, (12, 8, 4))
    first, steps = envs.reset(seed=0), [envs.step(joint) for joint in actions]
    return first, steps, [list(infos.pop("final_obs", ())) for *_, infos in steps]


def scenario(side: int, agents: int) -> jaxsim.Scenario:
    """With a fifth of the cells walls, and all agents in the largest region."""
    rng = np.random.default_rng(side)
    walls = rng.random((side, side)) < 0.2
    regions, _ = ndimage.label(~walls)
    free = np.argwhere(regions == np.bincount(regions[~walls]).argmax())
    starts, goals = (rng.permutation(free)[:agents] for _ in range(2))
    return jaxsim.Scenario.create(walls=walls, starts=starts, goals=goals)


def _playing(*args: Any, **options: Any) -> Callable[[], Any]:
    return functools.partial(episodes, *args, **options)


_FEW = {"worlds": 3, "size": 10, "num_agents": 12}
CHECKS: dict[str, Callable[[], Any]] = {
    "small": _playing(),
    "maze, lifelong": _playing(layout="maze", on_goal="next", tie_break="random"),
    "rooms, priority": _playing(layout="rooms", on_goal="vanish", collisions="priority"),
    "warehouse, strict": _playing(layout="warehouse", collisions="strict", num_agents=900),
    "guided": _playing(observation="guided", on_goal="next"),
    "pogema": _playing(observation="pogema", on_goal="vanish"),
    "intents": _playing(observation="intents", size=16, num_agents=16),
    "Landmarks": _playing("Landmarks-v0", density=0.6, landmark_kind="terminal", num_agents=4),
    "Fleet": _playing("Fleet-v0", delay_probability=0.3, goal_cells=np.indices((32, 32))[0] < 9),
    "Delivery": _playing("Delivery-v0", "pibt", arrival_rate=0.7, **_FEW),
    "Foraging": _playing("Foraging-v0"),
    "Foraging, grid": _playing("Foraging-v0", observation="grid"),
    "RobotWarehouse": _playing("RobotWarehouse-v0", num_agents=20),
    "RobotWarehouse, window": _playing("RobotWarehouse-v0", observation="window"),
    "Battle": _playing("Battle-v0", size=8, layout="empty", num_agents=40),
    "Battle, magent": _playing("battle_v4", size=20),
    "Tag": _playing("Tag-v0"),
    "harvest": _playing(HARVEST, num_agents=40),
    "line of sight": line_of_sight,
    "weighted stack": weighted_stack,
    "pibt": _playing(policy="pibt", layout="empty", size=20, num_agents=200, on_goal="next"),
    "greedy": _playing(policy="greedy", **_FEW),
    "pibt, lanes, turning": _playing("Fleet-v0", Pibt("lanes"), **_FEW),
    "lookahead": _playing(policy=Lookahead(window=4, rounds=1), **_FEW),
    "shield": _playing(policy=Shielded(jaxsim.policies.Random()), **_FEW),
    "host policy": _playing(policy=jaxsim.host_policy(_on_the_host), **_FEW),
    "search": searches,
    "solve": solved,
    "landmark_step": landmark_hits,
    "Gymnasium": adapter,
}
HAS_NUMBA = importlib.util.find_spec("numba") is not None  # an image made for JAX may lack it
if not HAS_NUMBA:
    del CHECKS["lookahead"]


def differences(expected: Any, found: Any) -> list[str]:
    """The names of the arrays that differ: floats by more than `TOLERANCE`, and others at all."""
    if jax.tree.structure(expected) != jax.tree.structure(found):
        return ["the structure"]
    pairs = zip(jax.tree.leaves_with_path(expected), jax.tree.leaves(found), strict=True)
    return [jax.tree_util.keystr(path) for (path, a), b in pairs if not _agree(a, b)]


def _agree(expected: Any, found: Any) -> bool:
    expected, found = np.asarray(expected), np.asarray(found)
    if (expected.shape, expected.dtype) != (found.shape, found.dtype):
        return False
    if expected.dtype.kind == "f":
        return bool(np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE))
    return bool((expected == found).all())


def compare(accelerator: Any, checks: dict[str, Callable[[], Any]]) -> Iterator[tuple[str, Any]]:
    """Each check's name and its `differences`. They run side by side, to compile sooner."""

    def one(check: Callable[[], Any]) -> list[str]:
        results = []
        for device in (jax.devices("cpu")[0], accelerator):
            with jax.default_device(device):
                try:
                    results.append(jax.device_get(check()))
                except Exception as error:  # one check that cannot run must not hide the others
                    return [f"{device}, which raised {error!r:.500}"]
        return differences(*results)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, wrong in zip(checks, pool.map(one, checks.values()), strict=True):
            print(" ", name, f"DIFFERS in {', '.join(wrong)}" if wrong else "agrees", flush=True)
            yield name, wrong
