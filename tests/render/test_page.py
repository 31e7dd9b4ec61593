"""The replay page in headless Chromium. With its path in JAXSIM_CHROMIUM, nothing is skipped."""

import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from jaxsim.render import Recording

from .scenes import BLUE, FLOOR, GREEN, INK, ORANGE, RED, WALL, scene, story

MARKUP = '</script></title><img src=x onerror="alert(1)"> &amp; $script <!--'


@pytest.fixture(scope="module")
def browser():
    if not (path := os.environ.get("JAXSIM_CHROMIUM")):
        pytest.importorskip("playwright")
        if not (path := shutil.which("chromium")):
            pytest.skip("there is no chromium on PATH, and JAXSIM_CHROMIUM is not set")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """A tab that fails the test on any error, dialog, or request but for the page itself."""
    tab, faults = browser.new_page(viewport={"width": 800, "height": 600}, offline=True), []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: faults.append(dialog.message))
    tab.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def show(tab, tmp_path):
    def show(recording):
        recording.export(tmp_path / "page.html")
        tab.goto((tmp_path / "page.html").as_uri())
        wait_for_step(tab, 0)

    return show


def wait_for_step(tab, step):
    tab.locator("#clock", has_text=f"Step {step} of").wait_for()


def board(tab):
    """The pixels of the board, once what was asked for is drawn."""
    tab.evaluate("new Promise(requestAnimationFrame)")
    return np.asarray(Image.open(io.BytesIO(tab.locator("#board").screenshot())).convert("RGB"))


def extent(pixels, colour):
    """The middle (x, y) and the width of all that has a colour."""
    rows, cols = np.nonzero((pixels == colour).all(axis=-1))
    return (cols.min() + cols.max()) / 2, (rows.min() + rows.max()) / 2, np.ptp(cols) + 1


def click_cell(tab, row, col):
    """Finds the cell from the one wall, on (1, 2)."""
    x, y, side = extent(board(tab), WALL)
    tab.click("#board", position={"x": x + (col - 2) * side, "y": y + (row - 1) * side})
    tab.evaluate("new Promise(requestAnimationFrame)")


def colours_of_cells(tab, *cells):
    x, y, side = extent(pixels := board(tab), WALL)
    return [tuple(pixels[int(y + (r - 1) * side), int(x + (c - 2) * side)]) for r, c in cells]


def facts(tab):
    names, values = (tab.locator(f"#facts {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def test_play_scrub_and_click_an_agent(tab, show):
    show(Recording(story()))
    assert colours_of_cells(tab, (1, 0), (3, 5), (0, 1)) == [BLUE, ORANGE, FLOOR]
    tab.click("#play")
    wait_for_step(tab, 4)
    tab.locator("#play", has_text="Play").wait_for()
    assert colours_of_cells(tab, (1, 0), (3, 3), (0, 1)) == [FLOOR, FLOOR, BLUE]
    assert not (board(tab) == INK).all(axis=-1).any()

    tab.fill("#scrub", "2")
    wait_for_step(tab, 2)
    assert tab.inner_text("#summary") == "4 × 6 · 1 agent · 1 blocked"  # noqa: RUF001
    assert (board(tab) == INK).all(axis=-1).any()
    click_cell(tab, 1, 1)
    assert facts(tab) == {
        "Cell": "row 1, col 1",
        "Goal": "row 0, col 3",
        "Outcome": "blocked by a wall",
        "Path": "1 move so far",
    }
    assert tab.is_visible("#window")
    tab.fill("#agent", "1")
    tab.locator("#facts", has_text="off the grid").wait_for()
    click_cell(tab, 2, 4)
    assert tab.is_hidden("#details")

    tab.select_option("#heat", "blocked")
    assert tab.inner_text("#heat-key") == "Up to 2 moves in a cell"


def test_keys_zoom_and_pan(tab, show):
    show(Recording(story() * 400))
    for key, step in (("End", 1999), ("Shift+ArrowLeft", 1989), ("Home", 0), ("ArrowRight", 1)):
        tab.keyboard.press(key)
        wait_for_step(tab, step)
    tab.keyboard.press("ArrowDown")
    assert tab.input_value("#speed") == "5"
    for label in ("Pause", "Play"):
        tab.keyboard.press("Space")
        tab.locator("#play", has_text=label).wait_for()

    fitted = extent(board(tab), WALL)
    tab.keyboard.press("-")
    x, y, side = extent(board(tab), WALL)
    assert side == pytest.approx(fitted[2] / 1.5, abs=1)
    tab.mouse.move(200, 200)
    tab.mouse.down()
    tab.mouse.move(240, 230)
    tab.mouse.up()
    assert extent(board(tab), WALL) == (x + 40, y + 30, side)
    tab.mouse.wheel(0, -100)
    assert extent(board(tab), WALL)[2] > side
    tab.keyboard.press("0")
    assert extent(board(tab), WALL) == fitted


def test_agents_on_one_cell_are_selected_in_turn(tab, show):
    show(Recording(scene([(3, 5), (0, 0), (3, 5)])))
    for agent in "020":
        click_cell(tab, 3, 5)
        assert tab.input_value("#agent") == agent


def test_cells_past_255_in_a_far_view(tab, show):
    wide = {"walls": np.zeros((2, 300), bool), "size": (2, 300), "goals": [(0, 0), (1, 255)]}
    steps = [([(0, 255), (1, 256)], [0, 0]), ([(0, 256), (1, 255)], [4, 1])]
    show(Recording(scene(cells, outcome=outcome, **wide) for cells, outcome in steps))
    tab.keyboard.press("End")
    pixels = board(tab)
    assert extent(pixels, RED)[0] > extent(pixels, GREEN)[0] > 0.8 * pixels.shape[1]
    tab.fill("#agent", "1")
    tab.locator("#facts", has_text="Cellrow 1, col 255").wait_for()


def test_names_stay_text_and_the_page_runs_in_a_notebook(tab):
    named = story(teams=[0, 0], team_names=(MARKUP,), item_names=(MARKUP,))
    tab.set_content(Recording(named, title=MARKUP)._repr_html_())
    inner = tab.frame_locator("iframe")
    wait_for_step(inner, 0)
    inner.locator("#agent").fill("0")
    inner.locator("#facts dd").first.wait_for()
    assert inner.locator("h1").text_content() == facts(inner)["Team"] == MARKUP
    assert inner.locator("#legend li").all_text_contents().count(MARKUP) == 2
    assert inner.locator("img").count() == 0
