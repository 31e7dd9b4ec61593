"""Gymnasium's spaces as those of gymnax, JaxMARL and TorchRL."""

from typing import Any

import jax
import numpy as np
from gymnasium import spaces


def convert_space(space: spaces.Space[Any], library: Any) -> Any:
    """`space` in the classes of `library`, which has `Box`, `Discrete`, `Dict` and `Tuple`."""
    if isinstance(space, spaces.Dict):
        return library.Dict({name: convert_space(part, library) for name, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return library.Tuple([convert_space(part, library) for part in space.spaces])
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return library.Discrete(int(space.n))
    low, high = _bounds(space)
    return library.Box(low, high, low.shape, low.dtype)


def flat_space(space: spaces.Space[Any]) -> spaces.Box:
    """The space of an observation's leaves laid end to end, in JAX's order."""
    low, high = (
        np.concatenate([bound.ravel() for bound in bounds])
        for bounds in zip(*map(_bounds, _leaves(space)), strict=True)
    )
    return spaces.Box(low, high, dtype=low.dtype.type)


def _leaves(space: spaces.Space[Any]) -> list[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict):
        return [leaf for name in sorted(space.spaces) for leaf in _leaves(space[name])]
    if isinstance(space, spaces.Tuple):
        return [leaf for part in space.spaces for leaf in _leaves(part)]
    return [space]


def _bounds(space: spaces.Space[Any]) -> tuple[np.ndarray, np.ndarray]:
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = int(space.start), int(space.start) + int(space.n) - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise ValueError(f"a {type(space).__name__} space has no equivalent in this library")
    dtype = jax.dtypes.canonicalize_dtype(space.dtype)
    return np.asarray(low, dtype), np.asarray(high, dtype)
