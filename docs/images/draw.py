"""Draws the manual's pictures: `python docs/images/draw.py`. page.png needs chromium.

sweep.png needs MovingAI's maps/ and scen/ in the folder `JAXSIM_MOVINGAI`.
"""

import os
import runpy
import shutil
import tempfile
from pathlib import Path

import jax
import numpy as np
from jaxsim.envs.battle import charge
from playwright.sync_api import sync_playwright

import jaxsim
from jaxsim.render import Recording, record

HERE = Path(__file__).parent


def play(task: str, policy: str, **options: object) -> Recording:
    env, params = jaxsim.make(task, **options)
    return record(jax.random.key(0), env, policy, params, title=f"{task}, policy {policy}")


def pathfinding() -> None:
    episode = play("Pathfinding-v0", "greedy", size=(11, 20), num_agents=8, density=0.2)
    episode.export(HERE / "pathfinding.png", step=2, cell_size=24)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        episode.export(page := Path(folder, "page.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1000, "height": 680})
        tab.goto(page.as_uri())
        tab.wait_for_selector("#clock:not(:empty)")
        tab.fill("#scrub", "6")
        tab.fill("#agent", "0")
        tab.click("h1")
        tab.screenshot(path=HERE / "page.png")


def fleet() -> None:
    options = {"layout": "warehouse", "size": (11, 20), "num_agents": 12}
    episode = play("Fleet-v0", "random", max_steps=1, **options)
    episode.export(HERE / "fleet.png", cell_size=24)


def delivery() -> None:
    options = {"layout": "warehouse", "size": (11, 20), "num_agents": 12, "arrival_rate": 0.6}
    episode = play("Delivery-v0", "pibt", max_steps=30, **options)
    episode.export(HERE / "delivery.png", step=-1, cell_size=24)


def heat_map() -> None:
    options = {"layout": "rooms", "size": 33, "num_agents": 24, "on_goal": "next"}
    episode = play("Pathfinding-v0", "greedy", max_steps=100, **options)
    episode.export(HERE / "heat-map.png", heat_map=True, rates=True, cell_size=10)


def sweep() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in "maps", "scen":
            Path(folder, name).symlink_to(Path(os.environ["JAXSIM_MOVINGAI"], name).resolve())
        config = shutil.copy(HERE.parents[1] / "configs/sweep.toml", folder)
        jaxsim.sweep(config, out=Path(folder, "results.csv"))
        shutil.copy(Path(folder, "results.png"), HERE / "sweep.png")


def landmarks() -> None:
    cells = np.stack(np.divmod(np.random.default_rng(0).permutation(11 * 20), 20), axis=1)
    world = jaxsim.Scenario.create(
        size=(11, 20),
        starts=cells[:16],
        landmarks=cells[16:28],
        landmark_rewards=[1] * 5 + [-1] * 5 + [10] * 2,
        landmark_kinds=["marker"] * 5 + ["solid"] * 5 + ["terminal"] * 2,
    )
    episode = play("Landmarks-v0", "random", scenarios=world, max_steps=2)
    episode.export(HERE / "landmarks.png", step=-1, cell_size=24)


def robot_warehouse() -> None:
    episode = play("rware-1x7-8h-12ag-10req-indiv-v2", "random", max_steps=120)
    episode.export(HERE / "robot-warehouse.png", step=-1, cell_size=24)


def harvest() -> None:
    runpy.run_path(str(HERE.parents[1] / "examples/harvest.py"))
    episode = play("Harvest-v0", "random", max_steps=30)
    firing = max(range(len(episode)), key=lambda step: episode[step].planes[1].sum())
    episode.export(HERE / "harvest.png", step=firing, cell_size=20)


def battle() -> None:
    env, params = jaxsim.make("Battle-v0", size=200, observation="none", max_steps=150)
    episode = record(jax.random.key(0), env, charge, params)
    episode.export(HERE / "battle.gif", cell_size=2, fps=12)


if __name__ == "__main__":
    for draw in (
        pathfinding,
        fleet,
        delivery,
        heat_map,
        sweep,
        landmarks,
        robot_warehouse,
        harvest,
        battle,
    ):
        draw()
