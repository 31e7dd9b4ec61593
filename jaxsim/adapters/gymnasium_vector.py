"""Many worlds as a Gymnasium `VectorEnv`, which behaves as `SyncVectorEnv` over single envs."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jaxsim.adapters.control_each import require_common_ending, require_ended_together
from jaxsim.adapters.controlled import View, make_view
from jaxsim.adapters.host_rows import row_of
from jaxsim.adapters.rendering import render_metadata, render_worlds
from jaxsim.adapters.stateful_batch import NotRunning, StatefulBatch
from jaxsim.inputs.values import as_array, as_count, require_choice
from jaxsim.policy import PolicyLike
from jaxsim.registry import make

_AUTORESET = {
    AutoresetMode.NEXT_STEP: "next_step",
    AutoresetMode.SAME_STEP: "same_step",
    AutoresetMode.DISABLED: "off",
}


class GymnasiumVectorEnv(VectorEnv[Any, Any, np.ndarray]):
    def __init__(
        self,
        view: View,
        num_envs: int,
        autoreset_mode: AutoresetMode | str,
        render_mode: str | None,
        arrays: str,
    ) -> None:
        self.metadata, self.render_mode = render_metadata(render_mode), render_mode
        require_choice("arrays", arrays, ("numpy", "jax"))
        require_common_ending(view)
        self.autoreset_mode = _as_mode(autoreset_mode)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        num_worlds = as_count("num_envs", num_envs, 1)
        autoreset = _AUTORESET[self.autoreset_mode]
        self._runner = StatefulBatch(view, num_worlds, autoreset, arrays == "jax")
        self.num_envs = self._runner.num_rows
        self.single_observation_space = view.observation_space
        self.single_action_space = view.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended, self._all_rows = np.zeros(self.num_envs, bool), np.ones(self.num_envs, bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        rows, worlds = self._all_rows, None
        if options is not None and "reset_mask" in options:
            rows = as_array("reset_mask", options["reset_mask"])
            worlds = self._worlds_of(rows)
        super().reset(seed=self._one_seed(seed))
        obs, info = self._runner.reset(self.np_random, None if rows.all() else worlds)
        self._ended &= ~rows
        infos = _with_masks(jax.tree.map(lambda leaf: np.asarray(leaf)[rows], info), rows)
        return obs, jax.device_put(infos) if self._runner.on_device else infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        view, mode = self._runner.view, self.autoreset_mode
        if mode is AutoresetMode.DISABLED and self._has_ended:
            raise NotRunning(
                f"env {self._ended.argmax()} has ended and auto-reset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated}) first'
            )
        actions = view.checked(actions, self.action_space.shape or ())
        step = self._runner.step(actions, self._has_ended or mode is AutoresetMode.SAME_STEP)
        self._ended = ended = np.asarray(step.terminated) | np.asarray(step.truncated)
        infos = _with_masks(step.info, self._all_rows)
        if self._has_ended:
            require_ended_together(view, ended)
            metrics = {
                "metrics": jax.tree.map(lambda leaf: leaf[ended], self._runner.metrics(step))
            }
            last = metrics if step.final is None else {"final_info": step.final.info | metrics}
            infos |= _with_masks(last, ended)
        if self._runner.on_device:
            if step.final is not None and self._has_ended:
                infos |= {"final_obs": step.final.obs, "_final_obs": ended.copy()}
            return step.obs, step.reward, step.terminated, step.truncated, jax.device_put(infos)
        if step.final is not None:
            infos |= {"final_obs": np.full(self.num_envs, None), "_final_obs": ended.copy()}
            for number, row in enumerate(np.flatnonzero(ended)):
                infos["final_obs"][row] = row_of(step.final.obs, number)
        return step.obs, step.reward.astype(np.float64), step.terminated, step.truncated, infos

    @property
    def _has_ended(self) -> bool:
        """Whether any row has. `any()` takes ten times as long."""
        return 1 in self._ended.tobytes()

    def render(self) -> tuple[Any, ...] | None:
        """One frame for each row. The rows of one world share theirs."""
        if self.render_mode is None:
            return None
        rows = self.num_envs // self._runner.num_worlds
        frames = render_worlds(self._runner, self.render_mode)
        return tuple(frame for frame in frames for _ in range(rows))

    def _worlds_of(self, rows: np.ndarray) -> np.ndarray:
        """bool [worlds], from a reset mask [rows]."""
        if rows.shape != (self.num_envs,) or rows.dtype != bool:
            raise ValueError(
                f"reset_mask must be bool of shape ({self.num_envs},), "
                f"got {rows.dtype} of shape {rows.shape}"
            )
        by_world = rows.reshape(self._runner.num_worlds, -1)
        if (by_world != by_world[:, :1]).any():
            raise ValueError("reset_mask must hold all of a world's agents or none of them")
        return by_world[:, 0]

    def _one_seed(self, seed: Any) -> int | None:
        """The worlds share one random stream, so a list of seeds is mixed into one."""
        if np.ndim(seed) == 0:
            return int(seed) if isinstance(seed, np.integer) else seed
        if len(seed) != self.num_envs:
            raise ValueError(f"there are {self.num_envs} envs but {len(seed)} seeds")
        given = [int(one) for one in seed if one is not None]
        return int(np.random.SeedSequence(given).generate_state(1)[0]) if given else None


def _as_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """From Gymnasium's enum or its values, or from the names that `Batch` uses."""
    if isinstance(mode, AutoresetMode):
        return mode
    named = {name: each for each, ours in _AUTORESET.items() for name in (each.value, ours)}
    require_choice("autoreset_mode", mode, named)
    return named[mode]


def _with_masks(info: dict[str, Any], rows: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form of the `info` of some `rows`: `_key` marks them, and others hold zeros."""
    masked: dict[str, Any] = {}
    for name, value in info.items():
        if isinstance(value, dict):
            masked[name] = _with_masks(value, rows)
        elif len(value) == len(rows):
            masked[name] = value
        else:
            masked[name] = np.zeros((len(rows), *value.shape[1:]), value.dtype)
            masked[name][rows] = value
        masked[f"_{name}"] = rows.copy()
    return masked


def from_id(
    task_id: str,
    num_envs: int = 1,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    keep_ended: bool = False,
    arrays: str = "numpy",
    **options: Any,
) -> GymnasiumVectorEnv:
    """The entry point of `gymnasium.make_vec`."""
    env, params = make(task_id, **options)
    if max_episode_steps not in (None, -1):
        # As with the `TimeLimit` that `gymnasium.make` adds, the shorter limit holds.
        limit = as_count("max_episode_steps", max_episode_steps, 1)
        params = params.replace(max_steps=min(limit, int(params.max_steps)))
    view = make_view(env, params, control, policy, keep_ended)
    return GymnasiumVectorEnv(view, num_envs, autoreset_mode, render_mode, arrays)
