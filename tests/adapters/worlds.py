"""The few env shapes that these tests share, since each new one has to be compiled."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnasium import spaces

import jaxsim

WAIT, UP, DOWN, LEFT, RIGHT = range(5)

# Going right, agent 0 arrives at step 1 and agent 1 at step 3. An observation is
# (row, col, rows to go, cols to go).
LANES = jaxsim.Scenario.create(size=(2, 4), starts=[(0, 0), (1, 0)], goals=[(0, 1), (1, 3)])
START = [[0, 0, 0, 1], [1, 0, 0, 3]]


def lanes_options(**changes: Any) -> dict[str, Any]:
    options = {"scenarios": LANES, "observation": "vector", "on_goal": "vanish"}
    return options | {"max_steps": 5, "step_reward": -1, "goal_reward": 10} | changes


def lanes(**changes: Any) -> tuple[Any, Any]:
    return jaxsim.make("Pathfinding-v0", **lanes_options(**changes))


class RightThenWait(struct.PyTreeNode):
    """Goes right on an episode's first step only, so it shows whether its carry is renewed."""

    def init(self, key, state, params):
        return jnp.int32(0)

    def act(self, key, carry, state, ts, params):
        return carry + 1, jnp.full(ts.active.shape, jnp.where(carry == 0, RIGHT, WAIT))


class Quitters(jaxsim.Env):
    """A user's task with a dict for an observation. An agent ends itself by going up."""

    def move(self, key, state, actions, params):
        moved = super().move(key, state, actions, params)
        return moved.replace(terminated=state.terminated | (actions == UP))

    def observe(self, state, params):
        return {"where": state.positions.astype(jnp.float32), "lane": state.positions[:, 0]}

    @property
    def observation_space(self):
        where = spaces.Box(0, max(self.size), (2,), np.float32)
        return spaces.Dict({"where": where, "lane": spaces.Discrete(self.size[0])})


def quitters() -> tuple[Any, Any]:
    jaxsim.register("AdapterQuitters-v0", Quitters)
    return jaxsim.make("AdapterQuitters-v0", scenarios=LANES, max_steps=2)


@contextlib.contextmanager
def no_compilation() -> Iterator[None]:
    lowered = []

    def listen(event: str, seconds: float, **details: Any) -> None:
        if event.endswith("jaxpr_to_mlir_module_duration"):
            lowered.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield
        assert not lowered
        jax.jit(lambda: 0)()
        assert lowered, "the listener no longer hears compilations"
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
