"""What `render_mode` gives."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxsim.adapters.host_rows import row_of
from jaxsim.adapters.stateful_batch import StatefulBatch
from jaxsim.env import Env
from jaxsim.inputs.values import require_choice
from jaxsim.render import to_rgb, to_text
from jaxsim.render.export import FPS
from jaxsim.scene import Scene

_RENDERERS: dict[str, Callable[[Scene], Any]] = {"ansi": to_text, "rgb_array": to_rgb}


def render_metadata(render_mode: str | None) -> dict[str, Any]:
    """An adapter's `metadata`, once `render_mode` is checked."""
    if render_mode is not None:
        require_choice("render_mode", render_mode, _RENDERERS)
    return {"render_modes": list(_RENDERERS), "render_fps": FPS}


def render_world(runner: StatefulBatch, render_mode: str | None) -> Any:
    return None if render_mode is None else render_worlds(runner, render_mode)[0]


def render_worlds(runner: StatefulBatch, render_mode: str) -> list[Any]:
    scenes = jax.device_get(_scenes(runner.view.env, runner.state))
    # A small map keeps its padding, since the frames of a video must all have one shape.
    scenes = scenes.replace(size=np.tile(scenes.walls.shape[1:], (runner.num_worlds, 1)))
    return [_RENDERERS[render_mode](row_of(scenes, world)) for world in range(runner.num_worlds)]


@functools.partial(jax.jit, static_argnums=0)
def _scenes(env: Env[Any, Any], states: Any) -> Scene:
    return jax.vmap(env.scene)(states)
