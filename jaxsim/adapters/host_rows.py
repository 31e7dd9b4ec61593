"""Results on the host, cut into the rows and scalars that other libraries expect."""

from typing import Any

import jax
import numpy as np


def row_of(tree: Any, row: int) -> Any:
    """One row of every leaf, as data of its own."""
    return with_scalars(jax.tree.map(lambda leaf: leaf[row, ...].copy(), tree))


def rows_of(tree: Any, count: int) -> list[Any]:
    """All `count` rows. The usual kinds of tree are split without `row_of`, which is slower."""
    if type(tree) is dict and tree:
        columns = [rows_of(value, count) for value in tree.values()]
        return [dict(zip(tree, row, strict=True)) for row in zip(*columns, strict=True)]
    if not isinstance(tree, np.ndarray):
        return [row_of(tree, row) for row in range(count)]
    if tree.ndim > 1:
        return [row.copy() for row in tree]
    return tree.tolist() if tree.dtype.kind == "b" else list(tree)


def with_scalars(tree: Any) -> Any:
    """With a scalar for each array that has no axes."""
    if type(tree) is dict:
        return {name: with_scalars(value) for name, value in tree.items()}
    if not isinstance(tree, np.ndarray):
        return jax.tree.map(with_scalars, tree)
    # `SyncVectorEnv` would gather NumPy's bools into an array of objects.
    return tree if tree.ndim else tree.item() if tree.dtype.kind == "b" else tree[()]
