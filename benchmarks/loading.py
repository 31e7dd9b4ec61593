"""A scenario from nested lists, against NumPy's or JAX's conversion of the same lists."""

import jax
import numpy as np

import jaxsim
from benchmarks.worker import Trial


def nested_lists(way: str, side: int = 1000, agents: int = 100_000) -> Trial:
    cells = [list(divmod(index, side)) for index in range(agents)]
    lists = {"walls": [[0] * side for _ in range(side)], "starts": cells, "goals": cells[::-1]}
    if way != "jaxsim":
        convert = {"numpy": np.array, "jnp": jax.numpy.array}[way]
        return Trial(lambda: jax.block_until_ready([convert(each) for each in lists.values()]), 1)
    return Trial(lambda: jax.block_until_ready(jaxsim.Scenario.create(**lists)), 1)
