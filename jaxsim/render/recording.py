"""The scenes of an episode, which can be saved and shown without the task's code."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from jax import Array

from jaxsim.env import Env, require_env
from jaxsim.files.reading import FileError, FilePath
from jaxsim.files.writing import write_atomically
from jaxsim.formats.recording import Arrays, Caption, encode, read_recording, require_room
from jaxsim.inputs.values import require_choice
from jaxsim.params import Params
from jaxsim.policies.episodes import episode_batch, play_episodes
from jaxsim.policy import PolicyLike
from jaxsim.render import frames
from jaxsim.render.export import FPS, Options, export, require_recording_path
from jaxsim.render.plans import plan_scenes
from jaxsim.render.replay_page import inline_frame, page
from jaxsim.render.size import most_bytes
from jaxsim.scene import Scene
from jaxsim.search.checking import ON_GOAL
from jaxsim.task_base.arguments import require_params

if TYPE_CHECKING:
    from jaxsim.league.result import LeagueResult


class Recording:
    """The scenes of one episode. In a notebook, it is displayed as the replay page.

    Args:
        scenes: One world's scenes in order, or one scene whose arrays have a leading time axis, as
            `scan` and `rollout` stack them.
        title: The heading of the replay page.
    """

    _caption: Caption
    _arrays: Arrays

    def __init__(self, scenes: Scene | Iterable[Scene], *, title: str = "") -> None:
        """Check the scenes, and copy them to the host."""
        if isinstance(scenes, Scene) and np.ndim(scenes.walls) > 2:
            arrays = frames.cropped(*frames.arrays_of(scenes, stacked=True))
            self._hold(frames.caption_of(scenes, title), frames.without_repeats(arrays))
        else:
            reel = frames.Reel()
            for scene in [scenes] if isinstance(scenes, Scene) else scenes:
                reel.add(scene)
            self._hold(*reel.finish(title))

    @classmethod
    def from_plan(
        cls, scenario: Any, plan: Any, *, on_goal: str | None = None, title: str = ""
    ) -> "Recording":
        """Make a recording of a plan. It may be illegal: its faults are among its events.

        Args:
            scenario: A `Scenario`, or walls [H, W]. With walls, each agent's last cell is its goal.
            plan: A solved `Plan`, or positions as `check_plan` takes them.
            on_goal: "stay" or "vanish". By default, what a `Plan` was made for, or else "stay".
            title: The heading of the replay page.

        Returns:
            A recording of T + 1 scenes.

        Raises:
            ValueError: The plan leaves the map, or does not begin on the scenario's starts.
        """
        require_choice("on_goal", on_goal := on_goal or getattr(plan, "on_goal", "stay"), ON_GOAL)
        return cls(plan_scenes(scenario, plan, on_goal == "vanish"), title=title)

    @classmethod
    def from_league(cls, result: "LeagueResult", *, title: str = "") -> "Recording":
        """Make a recording of a run on a problem of the League. Its faults are among its events.

        Args:
            result: From `jaxsim.play_league` or `jaxsim.check_league`.
            title: The heading of the replay page.

        Returns:
            A recording of T + 1 scenes.

        Raises:
            ValueError: The robots do not start as the problem's do, or it would take over 2 GiB.
        """
        from jaxsim.league.recording import league_recording

        return cls._of(*league_recording(result, title))

    @classmethod
    def load(cls, path: FilePath) -> "Recording":
        """Read a recording.

        Args:
            path: A file from `save` or from `jaxsim run --record`.

        Returns:
            The recording. Viewing it does not need its task's code.

        Raises:
            ValueError: The file is not a recording, or is damaged or in a newer format.
        """
        caption, arrays = read_recording(path)
        try:
            return cls._of(caption, frames.checked(arrays))
        except ValueError as error:
            raise FileError(path, None, f"the recording is damaged: {error}") from None

    def save(self, path: FilePath) -> None:
        """Write the recording, for `load` and `jaxsim view`.

        Args:
            path: The file, usually named `.rec`. The suffixes of `export` are refused.
        """
        require_recording_path(path)
        with write_atomically(path) as file:
            file.writelines(encode(self._caption, self._arrays))

    def export(
        self,
        path: FilePath,
        *,
        step: int | None = None,
        heat_map: bool = False,
        rates: bool = False,
        steps: tuple[int, int] | None = None,
        cell_size: int | None = None,
        fps: float | None = None,
    ) -> None:
        """Write a replay page, an animation or a picture, as `jaxsim view` does.

        Args:
            path: The file. Its suffix, `.html`, `.gif` or `.png`, picks the kind.
            step: The step that a `.png` shows. The default is 0, and -1 is the last.
            heat_map: Whether a `.png` shows instead where agents moved, were blocked, stood still
                and were stuck.
            rates: Whether a `.png` shows instead the task's counts and the rate of each event over
                time. With `heat_map`, it shows both.
            steps: The first and the last step that `heat_map` and `rates` count, where -1 is the
                recording's last. By default, they count all.
            cell_size: A cell's side in pixels in a `.gif` or a `.png`, as in `to_rgb`.
            fps: Steps per second in a `.gif` or a page, from 0.1 to 50. By default, 10.

        Raises:
            ValueError: The suffix is unknown, or an option does not apply to it.
        """
        options = Options(step, heat_map, rates, steps, cell_size, fps)
        export(self._caption, self._arrays, path, options)

    @property
    def title(self) -> str:
        """The heading of the replay page. You can set it."""
        return self._caption.title

    @title.setter
    def title(self, title: str) -> None:
        self._caption = msgspec.structs.replace(self._caption, title=frames.as_text(title))

    def __len__(self) -> int:
        """The number of scenes, which is one more than the number of steps."""
        return len(self._arrays["positions"])

    def __getitem__(self, step: int) -> Scene:
        """The scene after `step` steps, in read-only NumPy arrays."""
        if not -len(self) <= operator.index(step) < len(self):
            raise IndexError(f"no scene {step} in a recording of {len(self)}")
        return frames.scene_of(self._caption, frames.frame_of(self._arrays, step))

    def __repr__(self) -> str:
        scenes, agents, _ = self._arrays["positions"].shape
        return f"<Recording {self.title!r}: {agents:,} agents, {scenes - 1:,} steps>"

    def _repr_html_(self) -> str:
        return inline_frame(page(self._caption, self._arrays, FPS))

    @classmethod
    def _of(cls, caption: Caption, arrays: Arrays) -> "Recording":
        recording = cls.__new__(cls)
        recording._hold(caption, arrays)
        return recording

    def _hold(self, caption: Caption, arrays: Arrays) -> None:
        for array in arrays.values():
            array.flags.writeable = False
        self._caption, self._arrays = caption, arrays


def record(
    key: Array, env: Env[Any, Any], policy: PolicyLike | str, params: Params, *, title: str = ""
) -> Recording:
    """Play one episode in one world, and record it.

    Args:
        key: A JAX random key.
        env: An env from `jaxsim.make`.
        policy: A `Policy`, a function `f(key, obs)` or a built-in name, as in `rollout`.
        params: The env's params.
        title: The heading of the replay page. By default, the name of the env's class.

    Returns:
        The scenes from the reset to the end of the episode.

    Raises:
        ValueError: An episode of `max_steps` could take more than 2 GiB. Nothing is played then.
    """
    require_env(env)
    require_params(env, params)
    reel = _reel_for(env, params)
    play_episodes(key, episode_batch(env, 1), policy, params, on_scene=reel.add)
    return Recording._of(*reel.finish(title or type(env).__name__))


@contextlib.contextmanager
def recording_to(
    path: FilePath, env: Env[Any, Any], params: Params, title: str
) -> Iterator[Callable[[Scene], None]]:
    """A function that takes scenes for `path`. What would stop the writing is reported first."""
    require_recording_path(path)
    reel = _reel_for(env, params)
    with write_atomically(path) as file:
        yield reel.add
        file.writelines(encode(*reel.finish(title)))


def _reel_for(env: Env[Any, Any], params: Params) -> frames.Reel:
    """An empty reel, unless an episode of full length might not fit on it."""
    require_room(most_bytes(env, params))
    return frames.Reel()
