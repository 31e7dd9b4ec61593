"""One world as a Gymnasium `Env`."""

from typing import Any

import gymnasium
import numpy as np

from jaxsim.adapters.controlled import make_view, require_one_row
from jaxsim.adapters.host_rows import with_scalars
from jaxsim.adapters.rendering import render_metadata, render_world
from jaxsim.adapters.stateful_batch import StatefulBatch
from jaxsim.env import Env
from jaxsim.params import Params
from jaxsim.policy import PolicyLike
from jaxsim.registry import make


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    def __init__(
        self,
        env: Env[Any, Any],
        params: Params,
        control: str,
        policy: PolicyLike | str | None,
        render_mode: str | None,
    ) -> None:
        require_one_row(control)
        # Not shared by the class, since `SyncVectorEnv` writes into it.
        self.metadata, self.render_mode = render_metadata(render_mode), render_mode
        view = make_view(env, params, control, policy)
        self._runner = StatefulBatch(view, None, "off")
        self.observation_space, self.action_space = view.observation_space, view.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        obs, info = self._runner.reset(self.np_random)
        return with_scalars(obs), with_scalars(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        view = self._runner.view
        step = self._runner.step(view.checked(action, view.action_shape))
        terminated, truncated = step.terminated.item(), step.truncated.item()
        obs, info = with_scalars(step.obs), with_scalars(step.info)
        if terminated or truncated:
            info["metrics"] = with_scalars(self._runner.metrics())
        return obs, float(step.reward), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """bool [A], or with "team" [N * A], which sb3-contrib's `MaskablePPO` asks for."""
        masks: np.ndarray = self._runner.action_masks()[0]
        return masks

    def render(self) -> Any:
        return render_world(self._runner, self.render_mode)


def from_id(
    task_id: str,
    control: str = "team",
    policy: PolicyLike | str | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> GymnasiumEnv:
    """The entry point of `gymnasium.make`."""
    return GymnasiumEnv(*make(task_id, **options), control, policy, render_mode)


# `gymnasium.make` reads this to offer the modes of its wrappers, such as "rgb_array_list".
from_id.metadata = render_metadata(None)  # type: ignore[attr-defined]
