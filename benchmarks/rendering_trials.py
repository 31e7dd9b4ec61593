"""The contenders of the rendering suite. Each imports what its own environment has."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.worker import Trial

_SCREEN = {"width": 1280, "height": 800}
_SCREEN_FRAMES = 180
# While it plays, the page draws at each of these refreshes.
_WAIT_FOR_FRAMES = """async (count) => {
  for (let i = 0; i < count; i++) await new Promise(requestAnimationFrame);
}"""


def gif(cell_size: int) -> Trial:
    """256 steps of Pathfinding-v0's defaults: 64 agents on 32x32 cells."""
    import jax

    import jaxsim
    from jaxsim.render import record, tiles

    env, params = jaxsim.make("Pathfinding-v0")
    recording = record(jax.random.key(0), env, "random", params)

    def save(path: Path) -> None:
        tiles.tile.cache_clear()  # as in a new process
        recording.export(path, cell_size=cell_size)

    return _saving(save, len(recording))


def jumanji_gif(size: int, agents: int, frames: int) -> Trial:
    """Connector, whose agents each have a target on a grid. Only `animate` is timed."""
    import jax
    import matplotlib

    matplotlib.use("Agg")
    from jumanji.environments import Connector
    from jumanji.environments.routing.connector.generator import UniformRandomGenerator

    env = Connector(UniformRandomGenerator(grid_size=size, num_agents=agents))
    states, step = [jax.jit(env.reset)(jax.random.PRNGKey(0))[0]], jax.jit(env.step)
    for actions in np.random.default_rng(0).integers(0, 5, (frames - 1, agents), np.int32):
        states.append(step(states[-1], actions)[0])
    # Its viewer reads the grid cell by cell, which is far slower on a device array.
    states = jax.device_get(states)
    return _saving(lambda path: env.animate(states, save_path=str(path)), frames)


def _saving(save: Callable[[Path], Any], frames: int) -> Trial:
    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            save(Path(folder, "episode.gif"))

    return Trial(run, frames)


def opening(browser: str, address: str) -> Trial:
    tab = _new_tab(browser)
    return Trial(lambda: _open(tab, address), 1)


def playing(browser: str, address: str, following: bool) -> Trial:
    _open(tab := _new_tab(browser), address)
    if following:
        tab.fill("#agent", "0")
        for key in ("Enter", "f"):
            tab.keyboard.press(key)
        for _ in range(4):
            tab.keyboard.press("+")

    def run() -> None:
        tab.keyboard.press("Space")
        tab.evaluate(_WAIT_FOR_FRAMES, _SCREEN_FRAMES)
        assert tab.text_content("#play") == "Pause", "it was not playing all the while"
        tab.keyboard.press("Space")

    return Trial(run, _SCREEN_FRAMES)


def _new_tab(browser: str) -> Any:
    from playwright.sync_api import sync_playwright

    chromium = sync_playwright().start().chromium.launch(executable_path=browser)
    return chromium.new_page(viewport=_SCREEN)


def _open(tab: Any, address: str) -> None:
    tab.goto(address)
    tab.wait_for_selector("#clock:not(:empty)")
