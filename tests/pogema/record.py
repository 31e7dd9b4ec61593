"""Prints POGEMA's positions in crowded worlds as JSON. This runs in POGEMA's own environment."""

import json
import sys

import numpy as np
from pogema import GridConfig, pogema_v0


def episode(seed, collision_system, on_target):
    config = GridConfig(
        size=7,
        num_agents=18,
        density=0.1,
        seed=seed,
        obs_radius=2,
        max_episode_steps=10**6,
        collision_system=collision_system,
        on_target=on_target,
    )
    env = pogema_v0(config)
    env.reset()
    grid = env.unwrapped.grid
    record = {
        "walls": grid.get_obstacles(ignore_borders=True),
        "goals": grid.get_targets_xy(ignore_borders=True),
        "positions": [grid.get_agents_xy(ignore_borders=True)],
        "actions": np.random.default_rng(seed).integers(0, 5, (200, 18)),
    }
    for joint in record["actions"]:
        env.step(joint.tolist())
        record["positions"].append(grid.get_agents_xy(ignore_borders=True))
    return {name: np.array(value).astype(int).tolist() for name, value in record.items()}


if __name__ == "__main__":
    print(json.dumps([episode(seed, *sys.argv[1:]) for seed in range(25)]))
