"""A training loop of your own on `Batch`: REINFORCE with a linear policy, in JAX alone."""

import jax
import jax.numpy as jnp

import jaxsim

STEPS, DISCOUNT, LEARNING_RATE = 12, 0.9, 10.0

env, params = jaxsim.make(
    "Pathfinding-v0",
    size=6,
    layout="empty",
    num_agents=4,
    view_radius=1,
    on_goal="vanish",
    max_steps=STEPS,
)
batch = jaxsim.Batch(env, num_worlds=64, autoreset="off")


def loss(weights, key):
    """Play one episode in each world. Gives the loss, and the share of agents that arrived."""

    def step(carry, key):
        state, ts = carry
        action_key, step_key = jax.random.split(key)
        logits = jnp.einsum("wncij,cija->wna", ts.obs.astype(jnp.float32), weights)
        log_probs = jax.nn.log_softmax(jnp.where(ts.action_mask, logits, -1e9))
        actions = jax.random.categorical(action_key, log_probs)
        chosen = jnp.take_along_axis(log_probs, actions[..., None], axis=-1)[..., 0]
        state, after = batch.step(step_key, state, actions, params)
        return (state, after), (chosen, ts.active, after.reward)

    reset_key, play_key = jax.random.split(key)
    start, keys = batch.reset(reset_key, params), jax.random.split(play_key, STEPS)
    (_, last), (chosen, active, rewards) = jax.lax.scan(step, start, keys)
    _, returns = jax.lax.scan(
        lambda later, reward: (reward + DISCOUNT * later,) * 2,
        jnp.zeros_like(rewards[0]),
        rewards,
        reverse=True,
    )
    advantages = returns - returns.mean(where=active)
    return -(chosen * advantages).mean(where=active), last.metrics["arrived"].mean()


@jax.jit
def update(weights, key):
    gradient, arrived = jax.grad(loss, has_aux=True)(weights, key)
    return weights - LEARNING_RATE * gradient, arrived


if __name__ == "__main__":
    weights = jnp.zeros((*env.observation_space.shape, env.action_space.n))
    for number, key in enumerate(jax.random.split(jax.random.key(0), 101)):
        weights, arrived = update(weights, key)
        if number % 20 == 0:
            print(f"update {number:3}: arrived {arrived:.2f}")
