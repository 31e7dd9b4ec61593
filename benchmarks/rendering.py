"""GIFs against Jumanji's, and the replay page of a large episode in headless Chromium."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.environments import python_of
from benchmarks.race import Contender, Report, race

# Random moves are the hardest to compress.
_LARGE_EPISODE = """version = 1
env = { size = 256, density = 0.2, num_agents = 10_000, max_steps = 512 }
run = { worlds = 1, policy = "random" }
"""


def rendering() -> Report:
    (gif_results, gif_figures), (page_results, page_figures) = gifs(), page()
    return gif_results | page_results, gif_figures | page_figures


def gifs() -> Report:
    """Frames a second. Jumanji's are 1,000 pixels a side, and it is given fewer of them."""

    def ours(cell_size: int) -> Contender:
        return Contender("rendering_trials:gif", {"cell_size": cell_size})

    def theirs(**options: int) -> Contender:
        return Contender("rendering_trials:jumanji_gif", options, python_of("jumanji"))

    contenders = {
        "GIF, 512 pixels": ours(16),
        "GIF, 1,024 pixels": ours(32),
        "Jumanji, 64 agents": theirs(size=32, agents=64, frames=8),
        "Jumanji, its default 10 agents": theirs(size=10, agents=10, frames=16),
    }
    _, large, alike, small = (results := race(contenders, rounds=3)).values()
    return results, {
        "1,024 pixels: times Jumanji, 64 agents": large.over(alike),
        "1,024 pixels: times Jumanji, 10 agents": large.over(small),
    }


def page() -> Report:
    """The page's size, and the frames a second at which it plays."""
    if not (browser := shutil.which("chromium")):
        raise RuntimeError("the replay page is timed in chromium, which is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large.toml").write_text(_LARGE_EPISODE)
        for command in ("run large.toml --record large.rec", "view large.rec --out large.html"):
            jaxsim = sys.executable, "-m", "jaxsim", *command.split()
            subprocess.run(jaxsim, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        path = Path(folder, "large.html")

        def visit(trial: str, **options: Any) -> Contender:
            options |= {"browser": browser, "address": path.as_uri()}
            return Contender(f"rendering_trials:{trial}", options, cores=2)

        contenders = {
            "page, opening": visit("opening"),
            "page, playing the whole map": visit("playing", following=False),
            "page, zoomed in on an agent": visit("playing", following=True),
        }
        results = race(contenders, rounds=3)
        return results, {
            "page MB": path.stat().st_size / 1e6,
            "recording MB": path.with_suffix(".rec").stat().st_size / 1e6,
            "seconds to open the page": 1 / results["page, opening"].rate,
        }
