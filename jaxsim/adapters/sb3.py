"""Many worlds as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import jax
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from jaxsim.adapters.control_each import require_common_ending, require_ended_together
from jaxsim.adapters.controlled import View
from jaxsim.adapters.host_rows import row_of
from jaxsim.adapters.rendering import render_metadata, render_worlds
from jaxsim.adapters.stateful_batch import StatefulBatch
from jaxsim.inputs.values import as_count


class Sb3VecEnv(VecEnv):
    def __init__(
        self, view: View, num_envs: int, render_mode: str | None, float_observations: bool
    ) -> None:
        metadata = render_metadata(render_mode)
        require_common_ending(view)
        self._runner = StatefulBatch(view, as_count("num_envs", num_envs, 1), "same_step")
        self._rng: np.random.Generator | None = None  # made late, so that copies do not share it
        self._actions: np.ndarray | None = None
        self.render_mode = render_mode  # the base class asks `get_attr` for it
        self._floats = float_observations and _has_only_boxes(space := view.observation_space)
        space = _float_space(space) if self._floats else view.observation_space
        super().__init__(self._runner.num_rows, space, view.action_space)
        self.metadata = metadata

    def reset(self) -> Any:
        if self._seeds[0] is not None or self._rng is None:
            self._rng = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        self._actions = None
        obs, info = self._runner.reset(self._rng)
        self.reset_infos = _by_row(info)
        return self._cast(obs)

    def step_async(self, actions: np.ndarray) -> None:
        self._runner.require_running()
        shape = (self.num_envs, *(self.action_space.shape or ()))
        self._actions = self._runner.view.checked(actions, shape).copy()

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        actions, self._actions = self._actions, None
        if actions is None:
            raise ValueError("call step_async() before step_wait()")
        step = self._runner.step(actions)
        ended = step.terminated | step.truncated
        require_ended_together(self._runner.view, ended)

        infos = _by_row({**step.info, "TimeLimit.truncated": step.truncated.tolist()})
        all_metrics = self._runner.metrics(step) if ended.any() else {}
        for number, row in enumerate(np.flatnonzero(ended).tolist()):
            (obs, info), metrics = row_of(step.final, number), row_of(all_metrics, row)
            self.reset_infos[row] = row_of(step.info, row)
            infos[row] |= {**info, "terminal_observation": self._cast(obs), "metrics": metrics}
            if "success" in metrics:
                infos[row]["is_success"] = metrics["success"]  # logged as the success rate
        return self._cast(step.obs), step.reward, ended, infos

    def _cast(self, obs: Any) -> Any:
        return jax.tree.map(lambda leaf: leaf.astype(np.float32), obs) if self._floats else obs

    def action_masks(self) -> np.ndarray:
        """bool [rows, A], or with "team" [rows, N * A]."""
        return self._runner.action_masks()

    def get_images(self) -> list[np.ndarray]:
        """One picture for each world, which `render` tiles."""
        return render_worlds(self._runner, "rgb_array")

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(render_worlds(self._runner, "ansi"))
        return super().render(mode)

    def close(self) -> None:
        """There is no process or window to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the worlds are arrays, not env objects")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":  # how sb3-contrib's `MaskablePPO` asks
            return list(self.action_masks()[list(self._get_indices(indices))])
        raise AttributeError(f"cannot call {method_name!r}: the worlds are arrays, not env objects")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _has_only_boxes(space: spaces.Space[Any]) -> bool:
    """`VecNormalize` takes no others."""
    is_dict = isinstance(space, spaces.Dict)
    return all(map(_has_only_boxes, space.values())) if is_dict else isinstance(space, spaces.Box)  # type: ignore[attr-defined]


def _float_space(space: Any) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({name: _float_space(part) for name, part in space.items()})
    return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


def _by_row(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
