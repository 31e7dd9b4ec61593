"""Reads a job as JSON, and writes what MAgent2 does as an .npz. It runs in its own environment."""

import collections
import io
import json
import sys

import numpy as np
from magent2.environments import battle_v4

STEPS = np.array([(r, c) for r in range(-2, 3) for c in range(-2, 3) if abs(r) + abs(c) <= 2])


def positions(env):
    """[N, 2] as (row, col), and 0 for the dead."""
    cells = np.zeros((len(env.possible_agents), 2), np.int32)
    for team in env.handles:
        cells[env.env.get_agent_id(team)] = env.env.get_pos(team)[:, ::-1]
    return cells


def by_slot(env, values):
    blank = np.zeros_like(next(iter(values.values())))
    return np.array([values.get(name, blank) for name in env.possible_agents])


def choose(obs, rng):
    """An agent often strikes an enemy beside it, or nears one that it sees."""
    beside, seen = np.flatnonzero(np.delete(obs[5:8, 5:8, 3], 4)), np.argwhere(obs[..., 3]) - 6
    if rng.random() < 0.3 or not len(seen):
        return rng.integers(21)
    if len(beside):
        return len(STEPS) + rng.choice(beside)
    return abs(seen[rng.integers(len(seen))] - STEPS).sum(axis=1).argmin()


def play(size, steps, max_steps):
    env, rng = battle_v4.parallel_env(size, max_steps), np.random.default_rng(0)
    record = collections.defaultdict(list)
    for step in range(steps):
        if not step or not env.agents:
            obs, _ = env.reset(seed=1 + step)
            # A reset leaves these at 0, so in the first step blue would take red's actions.
            env.team_sizes = list(map(env.env.get_num, env.handles))
        actions = {name: choose(obs[name], rng) for name in env.agents}
        health = {name: obs[name][6, 6, 2] for name in env.agents}
        record["time"].append(env.frames)
        record["before"].append(positions(env))
        obs, rewards, terminated, truncated, _ = env.step(actions)
        record["after"].append(positions(env))
        tables = {"health": health, "actions": actions, "obs": obs, "rewards": rewards}
        for name, values in (tables | {"terminated": terminated, "truncated": truncated}).items():
            record[name].append(by_slot(env, values))
    return record


def starts(sizes):
    return {str(size): positions(battle_v4.parallel_env(size)) for size in sizes}


if __name__ == "__main__":
    file = io.BytesIO()
    np.savez(file, **{"play": play, "starts": starts}[sys.argv[1]](**json.load(sys.stdin)))
    sys.stdout.buffer.write(file.getvalue())
