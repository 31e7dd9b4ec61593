"""rejax's PPO trains one agent to reach its goal among greedy ones. Needs rejax and gymnax."""

import jax
from rejax import PPO

import jaxsim
from jaxsim.adapters import to_gymnax


def main() -> tuple[float, float]:
    """The share of episodes in which the agent arrives, before and after training."""
    env, params = jaxsim.make(
        "Pathfinding-v0",
        size=6,
        num_agents=3,
        layout="empty",
        view_radius=2,
        on_goal="vanish",
        max_steps=12,
    )
    ppo = PPO.create(
        env=to_gymnax(env, params, control="one", policy="greedy", legacy_step=True),
        total_timesteps=65_536,
        eval_freq=16_384,
        num_envs=64,
        num_steps=16,
        num_minibatches=4,
        learning_rate=3e-3,
        gamma=0.9,
    )
    _, (_, returns) = jax.jit(ppo.train)(jax.random.PRNGKey(0))
    before, after = float(returns[0].mean()), float(returns[-1].mean())
    print(f"arrivals: {before:.0%} before training, {after:.0%} after")
    return before, after


if __name__ == "__main__":
    main()
