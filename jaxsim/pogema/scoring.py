"""POGEMA's metrics of each episode, from who stood on a goal after each step."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Scores = dict[str, NDArray[Any]]  # [episodes] each


def mapf_scores(on_goal: NDArray[np.bool_]) -> Scores:
    """`on_goal` is [T, episodes, N], up to the step limit. An episode ends when all are there."""
    limit, episodes, _ = on_goal.shape
    solved = on_goal.all(axis=2)
    lengths = np.where(solved.any(axis=0), solved.argmax(axis=0) + 1, limit)
    at_end = on_goal[lengths - 1, np.arange(episodes)]
    # POGEMA does not look at the last step for an agent's cost, so one that leaves its goal in
    # that step keeps the cost of its earlier arrival.
    steps = np.arange(1, limit + 1, dtype=np.int16)[:, None, None]
    away = ~on_goal & (steps < lengths[:, None])
    costs = (away * steps).max(axis=0).astype(int) + 1
    return {
        "CSR": at_end.all(axis=1),
        "ISR": at_end.mean(axis=1),
        "SoC": costs.sum(axis=1),
        "makespan": costs.max(axis=1),
    }


def lifelong_scores(on_goal: NDArray[np.bool_], limit: int) -> Scores:
    """`on_goal` is [T, episodes, N]. If T is past the `limit`, that gives a second throughput."""
    goals = on_goal.sum(axis=2)
    scores = {"throughput": goals[:limit].mean(axis=0)}
    if len(goals) > limit:
        scores[f"throughput_{len(goals)}"] = goals.mean(axis=0)
    return scores
