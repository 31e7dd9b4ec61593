"""Random agents under JaxMARL's `LogWrapper`, in 32 worlds at once. Needs jaxmarl."""

from typing import Any

import jax
from jaxmarl.wrappers.baselines import LogWrapper

import jaxsim
from jaxsim.adapters import to_jaxmarl


def main() -> tuple[int, float, float]:
    """The number of episodes played, their mean length, and an agent's mean return."""
    task, params = jaxsim.make(
        "Pathfinding-v0", size=8, num_agents=3, on_goal="next", max_steps=20, step_reward=-0.1
    )
    env = LogWrapper(to_jaxmarl(task, params))

    def one_step(state: Any, key: jax.Array) -> tuple[Any, dict[str, Any]]:
        step_key, *keys = jax.random.split(key, 1 + env.num_agents)
        actions = {
            agent: env.action_space(agent).sample(key)
            for agent, key in zip(env.agents, keys, strict=True)
        }
        _obs, state, _rewards, _dones, info = env.step(step_key, state, actions)
        return state, info

    def play(key: jax.Array) -> dict[str, Any]:
        reset_key, steps_key = jax.random.split(key)
        _obs, state = env.reset(reset_key)
        return jax.lax.scan(one_step, state, jax.random.split(steps_key, 100))[1]

    info = jax.jit(jax.vmap(play))(jax.random.split(jax.random.key(0), 32))
    ended = info["returned_episode"]  # bool [worlds, steps, agents]
    episodes = int(ended[..., 0].sum())
    length = float(info["returned_episode_lengths"][ended].mean())
    score = float(info["returned_episode_returns"][ended].mean())
    print(f"{episodes} episodes of {length:.0f} steps, mean return {score:.2f}")
    return episodes, length, score


if __name__ == "__main__":
    main()
