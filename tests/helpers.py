import jax
import numpy as np

import jaxsim

WAIT, UP, DOWN, LEFT, RIGHT, UP_LEFT, UP_RIGHT, DOWN_LEFT, DOWN_RIGHT = range(9)


def key(seed=0):
    return jax.random.key(seed)


def pathfinding(starts, goals, *, walls=None, size=None, **options):
    scenario = jaxsim.Scenario.create(walls=walls, size=size, starts=starts, goals=goals)
    return jaxsim.make("Pathfinding-v0", scenarios=scenario, **options)


def play(env, params, *actions):
    """The (state, ts) after the reset and after each step."""
    history = [env.reset(key(), params)]
    for step, joint_action in enumerate(actions, start=1):
        history.append(env.step(key(step), history[-1][0], joint_action, params))
    return history


def draws(env, params, count):
    """The first states of `count` episodes, on the host."""
    keys = jax.random.split(key(), count)
    return jax.device_get(jax.jit(jax.vmap(lambda key: env.reset(key, params)[0]))(keys))


def pick(tree, index):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], tree)


def assert_same(a, b):
    """The same tree, dtypes and values."""
    assert jax.tree.structure(a) == jax.tree.structure(b)
    for (path, x), y in zip(jax.tree.leaves_with_path(a), jax.tree.leaves(b), strict=True):
        np.testing.assert_array_equal(x, y, strict=True, err_msg=jax.tree_util.keystr(path))


def primitives(jaxpr):
    """The name of every operation, those of inner programs included."""
    for equation in jaxpr.eqns:
        yield equation.primitive.name
        for inner in jax.tree.leaves(equation.params, is_leaf=lambda x: hasattr(x, "eqns")):
            if hasattr(inner, "eqns"):
                yield from primitives(inner)
