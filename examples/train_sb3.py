"""Stable-Baselines3's PPO trains one policy that two agents share. Needs stable-baselines3."""

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

import jaxsim
from jaxsim.adapters import to_sb3


def mean_return(model: PPO, envs: VecEnv, num_steps: int = 200) -> float:
    obs, returns = envs.reset(), []
    for _ in range(num_steps):
        obs, _, _, infos = envs.step(model.predict(obs)[0])
        returns += [info["episode"]["r"] for info in infos if "episode" in info]
    return float(np.mean(returns))


def main() -> tuple[float, float]:
    """Goals per agent and episode, before and after training."""
    # Each goal reached is followed by another, so only the time limit ends an episode.
    env, params = jaxsim.make(
        "Pathfinding-v0",
        size=6,
        num_agents=2,
        layout="empty",
        view_radius=2,
        on_goal="next",
        max_steps=32,
    )
    envs = VecMonitor(to_sb3(env, params, num_envs=16, control="each"))
    model = PPO(
        "MlpPolicy", envs, n_steps=32, batch_size=256, learning_rate=3e-3, gamma=0.9, seed=0
    )
    before = mean_return(model, envs)
    after = mean_return(model.learn(40_000), envs)
    print(f"goals per agent and episode: {before:.2f} before training, {after:.2f} after")
    return before, after


if __name__ == "__main__":
    main()
