"""A trained policy's team return in jaxsim's warehouse, and in `rware` itself.

Run it with the Python that `python -m benchmarks.environments rware-trained` prints.
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium
import jax
import numpy as np

import jaxsim
from jaxsim.means import Samples
from jaxsim.train import load_policy
from jaxsim.trials.tables import estimate


def returns_in_rware(id: str, policy: Any, episodes: int) -> np.ndarray:
    """A trained policy reads only observations and masks, so the rest of its input stands still."""
    env, params = jaxsim.make(id)
    key = jax.random.key(0)
    state, ts = env.reset(key, params)

    @jax.jit
    def act(key: Any, carry: Any, obs: Any) -> Any:
        return policy.act(key, carry, state, ts.replace(obs=obs), params)

    warehouse, returns = gymnasium.make(f"rware:{id}").unwrapped, np.zeros(episodes)
    keys = iter(
        jax.random.key_data(jax.random.split(key, episodes * int(params.max_steps))).tolist()
    )
    for episode in range(episodes):
        obs, carry, done = warehouse.reset(seed=episode)[0], policy.init(key, state, params), False
        while not done:
            carry, actions = act(np.array(next(keys), np.uint32), carry, np.stack(obs))
            obs, rewards, done, _, _ = warehouse.step(actions.tolist())
            returns[episode] += sum(rewards)
    return returns


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.rware_transfer", description=__doc__
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("--id", default="rware-tiny-4ag-v2")
    parser.add_argument("--episodes", type=int, default=100)
    args = parser.parse_args()
    policy = load_policy(args.run)
    (row,) = jaxsim.evaluate(jaxsim.make(args.id), [policy], episodes=args.episodes)
    ours = [row[f"team_return{end}"] for end in ("", "_low", "_high")]
    theirs = estimate(Samples(returns_in_rware(args.id, policy, args.episodes)))
    for name, figures in ("jaxsim", ours), ("rware", theirs):
        print("{:8}{:.1f}, with a 95% interval from {:.1f} to {:.1f}".format(name, *figures))
