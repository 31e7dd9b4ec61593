"""Ways to learn more from the same samples: keeping them, and mirroring them."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.env import Env
from jaxsim.grid.nearby import offsets_within
from jaxsim.train.algorithm import Algorithm
from jaxsim.train.networks.inputs import Seen, own_part

# Whether each mirror transposes, and its chance. Together they give all eight images equally often.
_MIRRORS = (False, 0.5), (True, 1.0), (False, 0.5), (True, 0.5)


def with_kept(new: Any, kept: Any) -> tuple[Any, Any]:
    """Join an update's samples to those of the updates before it.

    Args:
        new: A pytree of arrays [T, worlds, ...].
        kept: The same of U earlier updates, as [worlds, U, T, ...], which the worlds can hold.

    Returns:
        All samples, [T, worlds * (U + 1), ...], and the next `kept`, without the oldest.
    """

    def joined(new: Array, kept: Array) -> Array:
        return jnp.concatenate([new.swapaxes(0, 1)[:, None], kept], axis=1)

    both = jax.tree.map(joined, new, kept)
    samples = jax.tree.map(lambda leaf: lax.collapse(leaf, 0, 2).swapaxes(0, 1), both)
    return samples, jax.tree.map(lambda leaf: leaf[:, :-1], both)


def mirrored(
    key: Array, algorithm: Algorithm, obs: Any, action_mask: Array, actions: Array
) -> tuple[Any, Array, Array]:
    """Replace the samples of each world by one of their eight images, drawn at random.

    Args:
        key: A random key.
        algorithm: The algorithm, whose env has the hook `mirrored`.
        obs: As `Algorithm.seen_in` gives it, [T, worlds, N, ...].
        action_mask: bool [T, worlds, N, A].
        actions: int32 [T, worlds, N].

    Returns:
        The images of those three.

    Raises:
        ValueError: The task cannot mirror its observations or its moves.
    """
    sample = obs, action_mask, actions
    draws = jax.random.uniform(key, (len(_MIRRORS), actions.shape[1]))
    for draw, (transposed, chance) in zip(draws, _MIRRORS, strict=True):

        def pick(image: Array, old: Array, takes: Array = draw < chance) -> Array:
            return jnp.where(takes.reshape(-1, *[1] * (old.ndim - 2)), image, old)

        sample = jax.tree.map(pick, _image(algorithm, transposed, *sample), sample)
    return sample


def _image(
    algorithm: Algorithm, transposed: bool, obs: Any, action_mask: Array, actions: Array
) -> tuple[Any, Array, Array]:
    env, settings, own = algorithm.env, algorithm.settings, own_part(obs)
    mirror: Any = jax.vmap(jax.vmap(lambda each: env.mirrored(each, transposed)))
    own = own | {"obs": mirror(own["obs"])} if settings.agent_index else mirror(own)
    counterparts = _mirrored_actions(env, transposed)
    renamed = jnp.array([*counterparts, -1], jnp.int32)  # silence stays silence
    obs = obs._replace(own=own) if isinstance(obs, Seen) else own
    if settings.neighbours:
        slots = _counterparts(offsets_within(settings.neighbours), transposed)
        heard = None if obs.heard is None else renamed[obs.heard[..., slots]]
        obs = obs._replace(neighbours=obs.neighbours[..., slots], heard=heard)
    return obs, action_mask[..., counterparts], renamed[actions]


def _mirrored_actions(env: Env[Any, Any], transposed: bool) -> list[int]:
    if type(env).moves_of is not Env.moves_of or env.num_actions != len(env.moves):
        raise ValueError("mirror needs actions that are fixed moves")
    return _counterparts(np.asarray(env.moves), transposed)


def _counterparts(steps: Any, transposed: bool) -> list[int]:
    """For each of `steps` [S, 2], the index of its image. One that is its own image stays."""
    pairs = steps.tolist()
    images = [[right, down] if transposed else [-down, right] for down, right in pairs]
    if any(image not in pairs for image in images):
        raise ValueError("mirror needs the mirror image of every move to be a move too")
    return [i if image == pairs[i] else pairs.index(image) for i, image in enumerate(images)]
