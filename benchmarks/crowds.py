"""Throughput against density on generated floors, for robots that turn and agents that do not."""

import itertools
from pathlib import Path
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure

import jaxsim
from benchmarks.race import Report
from jaxsim.policies import Lookahead, Pibt

LAYOUTS, SHARES = ("random", "maze", "rooms", "warehouse"), (0.1, 0.3, 0.5, 0.7, 0.9)
POLICIES = {"lookahead": Lookahead(rounds=2), "pibt with lanes": Pibt("lanes")}
TASKS = {"turning": "Fleet-v0", "stepping": "Pathfinding-v0"}
SEEDS = 100, 101, 102  # the settings were chosen on others
_SIDE, _STEPS = 32, 1000


def crowds() -> Report:
    figures = {}
    for task, share in itertools.product(TASKS, SHARES):
        figures |= at_density(task, share)
    return {}, figures


def at_density(task: str, share: float) -> dict[str, float]:
    """Each figure is over one episode on the floor of each seed."""
    floors = [floor(layout, share, _SIDE, seed) for layout in LAYOUTS for seed in SEEDS]
    figures = {}
    for name, policy in POLICIES.items():
        _, paid = played(TASKS[task], floors, policy, _STEPS, on_goal="next")
        rates = paid.reshape(4, -1, len(LAYOUTS), len(SEEDS)).mean(axis=(1, 3))
        for layout, quarters in zip(LAYOUTS, rates.T.tolist(), strict=True):
            label = f"{task}, {layout} {share}, {name}"
            figures[label] = sum(quarters) / 4
            figures[f"{label}: last quarter over second"] = quarters[3] / max(quarters[1], 1e-9)
    return figures


def floor(layout: str, share: float, side: int, seed: int) -> jaxsim.Scenario:
    """A connected floor, with agents on that `share` of its cells."""
    env, params = jaxsim.make("Fleet-v0", size=side, num_agents=1, layout=layout, density=0.2)
    state, _ = env.reset(jax.random.key(seed), params)
    walls = np.asarray(jaxsim.distance_fields(state.walls, state.positions)[0] < 0)
    free, rng = np.argwhere(~walls), np.random.default_rng(seed)
    starts, goals = (rng.permutation(free)[: int(share * len(free))] for _ in range(2))
    return jaxsim.Scenario.create(walls=walls, starts=starts, goals=goals)


def played(
    id: str, floors: list[jaxsim.Scenario], policy: Any, steps: int, **options: Any
) -> tuple[dict[str, Any], Any]:
    """The metrics of an episode on each of B `floors`, and its rewards in each step, [T, B]."""
    env, params = jaxsim.make(id, scenarios=floors, max_steps=steps, observation="none", **options)
    batch, key = jaxsim.Batch(env, len(floors), autoreset="off"), jax.random.key(0)
    state, paid = jaxsim.rollout(key, batch, policy, params, steps, rewards, scenarios=floors)
    return jax.device_get(jax.vmap(env.metrics)(state)), np.asarray(paid)


def rewards(state: jaxsim.State, ts: jaxsim.BatchTimeStep) -> jax.Array:
    return ts.reward.sum(axis=1)


def draw_crowds(figures: dict[str, float], path: Path) -> None:
    figure = Figure(figsize=(3 * len(LAYOUTS), 2.6 * len(TASKS)), layout="constrained")
    grid = figure.subplots(len(TASKS), len(LAYOUTS), sharex=True)
    for (task, layout), axes in zip(itertools.product(TASKS, LAYOUTS), grid.flat, strict=True):
        for name in POLICIES:
            rates = [figures[f"{task}, {layout} {share}, {name}"] for share in SHARES]
            axes.plot(SHARES, rates, "o-", label=name)
        axes.set(title=f"{layout}, {task}", xticks=SHARES, ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.supxlabel("agents for each free cell")
    figure.supylabel("goals a step")
    grid[0, LAYOUTS.index("maze")].legend()
    figure.savefig(path, dpi=100)
