"""Plays POGEMA's A* in POGEMA, from JSON on standard input. This runs in its own environment."""

import json
import sys


def described(value):
    """With its types, in a form that JSON keeps."""
    if isinstance(value, dict):
        return {name: described(each) for name, each in value.items()}
    if hasattr(value, "dtype"):
        return [value.dtype.name, value.shape, value.astype("u1").tobytes().hex()]
    return [type(value).__name__, *map(int, value)]


def play(config, actions=None):
    from pogema import BatchAStarAgent, GridConfig, pogema_v0

    env, agent, seen = pogema_v0(GridConfig(**config)), BatchAStarAgent(), []
    observations, _ = env.reset()
    while True:
        seen.append(list(map(described, observations)))
        joint = agent.act(observations) if actions is None else actions[len(seen) - 1]
        observations, _, terminated, truncated, infos = env.step(joint)
        if all(terminated) or all(truncated):
            return {"observations": seen, "metrics": infos[0]["metrics"]}


if __name__ == "__main__":
    print(json.dumps([play(**episode) for episode in json.load(sys.stdin)]))
