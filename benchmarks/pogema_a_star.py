"""POGEMA's A* in POGEMA, on the maps of standard input. This runs in its own environment."""

import json
import statistics
import sys
import time

from pogema import BatchAStarAgent, GridConfig, pogema_v0


def play(text: str, agents: int) -> dict[str, float]:
    rules = {"collision_system": "soft", "on_target": "nothing", "max_episode_steps": 128}
    config = GridConfig(map=text, num_agents=agents, seed=0, observation_type="MAPF", **rules)
    env, agent = pogema_v0(config), BatchAStarAgent()
    observations, _ = env.reset()
    while True:
        observations, _, terminated, truncated, infos = env.step(agent.act(observations))
        if all(terminated) or all(truncated):
            return infos[0]["metrics"]


job, started = json.load(sys.stdin), time.perf_counter()
episodes = [play(text, job["agents"]) for text in job["maps"]]
means = {name: statistics.fmean(each[name] for each in episodes) for name in episodes[0]}
print(json.dumps(means | {"seconds": time.perf_counter() - started}))
