"""The controls of the replay page."""

import numpy as np
import pytest
from PIL import ImageColor

from jaxsim.render import Recording, style

from .scenes import BLUE, FLOOR, GREEN, INK, ORANGE, RED, WALL, scene, story
from .tabs import (
    PHONE,
    board,
    click_cell,
    colours_at,
    drawn,
    extent,
    go_to,
    has,
    legend,
    terms,
    wait_for_step,
)

MARKUP = '</script></title><img src=x onerror="alert(1)"> &amp; $script <!--'


def test_play_scrub_and_click_an_agent(tab, show):
    show(Recording(story()))
    assert colours_at(board(tab), (1, 0), (3, 5), (0, 1)) == [BLUE, ORANGE, FLOOR]
    tab.click("#play")
    wait_for_step(tab, 4)
    tab.locator("#play", has_text="Play").wait_for()
    assert colours_at(board(tab), (1, 0), (3, 3), (0, 1)) == [FLOOR, FLOOR, BLUE]
    assert not has(board(tab), INK).any()

    tab.fill("#scrub", "2")
    wait_for_step(tab, 2)
    assert tab.inner_text("#summary") == "4 × 6 · 1 agent · 1 blocked · 0 standing still"  # noqa: RUF001
    assert has(board(tab), INK).any()
    click_cell(tab, 1, 1)
    assert terms(tab, "facts") == {
        "Cell": "row 1, col 1",
        "Goal": "row 0, col 3",
        "Outcome": "blocked by a wall",
        "So far": "1 move\nblocked by a wall once",
    }
    assert tab.is_visible("#window")
    tab.fill("#agent", "1")
    tab.locator("#facts", has_text="off the grid").wait_for()
    click_cell(tab, 2, 4)
    assert tab.is_hidden("#details")

    tab.select_option("#heat", "blocked")
    assert drawn(tab).inner_text("#heat-key").split()[:3] == ["0", "2", "Blocked"]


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
    names = dict.fromkeys(("team_names", "item_names", "event_names"), (MARKUP,))
    names |= dict.fromkeys(("label_name", "item_label_name"), MARKUP)
    named = story(teams=[0, 0], labels=[1, 2], events=[0, -1], **names)
    tab.set_content(Recording(named, title=MARKUP)._repr_html_())
    inner = tab.frame_locator("iframe")
    wait_for_step(inner, 0)
    inner.locator("#agent").fill("0")
    inner.locator("#facts dd").first.wait_for()
    facts = terms(inner, "facts")
    assert inner.locator("h1").text_content() == facts["Kind"] == facts["Outcome"] == MARKUP
    assert facts[MARKUP] == terms(inner, "totals")[MARKUP] == "1"
    assert inner.locator("#legend").text_content().count(MARKUP) == 6
    assert inner.locator(".rate .name").first.text_content() == MARKUP
    assert inner.locator("#kind option").nth(1).text_content() == MARKUP
    assert inner.locator("img").count() == 0


def test_a_typed_number_brings_the_view_to_its_agent_and_gives_the_keys_back(tab, show):
    show(Recording([scene([(0, 0), (39, 39)], walls=np.zeros((40, 40), bool), size=(40, 40))] * 3))
    for _ in range(3):
        tab.keyboard.press("+")
    assert not has(board(tab), ORANGE).any()
    tab.fill("#agent", "1")
    height, width, _ = (pixels := board(tab)).shape
    assert extent(pixels, ORANGE)[:2] == pytest.approx((width / 2, height / 2), abs=2)
    for step, key in enumerate(("Enter", "Escape"), start=1):
        tab.focus("#agent")
        tab.keyboard.press(key)
        tab.keyboard.press("ArrowRight")
        wait_for_step(tab, step)
        assert tab.input_value("#agent") == "1"
    for wrong in ("2", "-1", "0.5", "1e0", "one"):
        tab.fill("#agent", wrong)
        assert drawn(tab).inner_text("#hint") == "Agents are numbered from 0 to 1."
        assert tab.is_hidden("#details")
    tab.keyboard.press("Escape")
    assert (tab.input_value("#agent"), tab.inner_text("#hint")[:5]) == ("", "Click")


def test_controls_do_what_they_show(tab, show, tmp_path):
    show(Recording(story() * 100))
    first = board(tab)
    tab.keyboard.press("f")
    assert not tab.is_checked("#follow")
    go_to(tab, 0, agent=0)
    tab.keyboard.press("f")
    assert tab.is_checked("#follow")
    tab.keyboard.press("Escape")
    assert not tab.is_checked("#follow")

    for control in ("#forward", "#goals"):
        tab.press(control, "Enter")
    wait_for_step(tab, 1)
    assert (tab.inner_text("#play"), tab.is_checked("#goals")) == ("Play", False)
    tab.press("#speed", "ArrowUp")
    assert tab.input_value("#speed") == "20"

    tab.select_option("#heat", "traffic")
    go_to(tab, 3, agent=1)
    (tmp_path / "other.html").write_text("<!doctype html>")
    tab.goto((tmp_path / "other.html").as_uri())
    tab.go_back()
    wait_for_step(tab, 0)
    values = [tab.input_value(f"#{id}") for id in ("heat", "agent", "scrub", "speed")]
    assert (values, tab.is_checked("#goals")) == (["", "", "0", "10"], True)
    assert np.array_equal(board(tab), first)


@pytest.mark.parametrize("control", ["#forward", "#play", "#goals", "#speed", "#heat", "#kind"])
def test_keys_do_what_the_list_says_whichever_control_has_the_focus(tab, show, control):
    show(Recording(story() * 400))
    tab.focus(control)
    for key, step in (("End", 1999), ("Home", 0)):
        tab.keyboard.press(key)
        wait_for_step(tab, step)
    tab.keyboard.press("ArrowDown")
    for label in ("Pause", "Play"):
        tab.keyboard.press("Space")
        assert drawn(tab).inner_text("#play") == label
    values = [tab.input_value(f"#{id}") for id in ("speed", "heat", "kind")]
    assert (values, tab.is_checked("#goals")) == (["5", "", "any event"], True)


def test_the_focus_outlasts_what_the_panel_replaces(tab, show):
    show(Recording(story()))
    go_to(tab, 4, agent=0)
    tab.press("#history button", "Enter")
    wait_for_step(tab, 2)
    assert tab.inner_text(":focus") == "Steps 2–3"  # noqa: RUF001
    for key in ("Home", "Escape"):
        tab.keyboard.press(key)
        assert drawn(tab).locator("section:focus #agent").count() == 1


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_on_a_phone_a_pinch_zooms_and_all_is_in_reach(tab, show):
    show(Recording(story()))
    x, y, side = extent(board(tab), WALL)
    top = tab.locator("#board").bounding_box()["y"]
    screen = tab.context.new_cdp_session(tab)
    for kind, reach in (("touchStart", 20), ("touchMove", 30), ("touchMove", 40), ("touchEnd", 0)):
        fingers = [{"id": i, "x": x + way * reach, "y": top + y} for i, way in enumerate((-1, 1))]
        screen.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers * (reach > 0)}
        )
    assert extent(board(tab), WALL) == pytest.approx((x, y, 2 * side), abs=2)
    assert tab.input_value("#agent") == ""

    go_to(tab, 3, agent=0)
    tab.select_option("#heat", "still")
    drawn(tab).select_option("#span", "chosen")
    drawn(tab)
    boxes = tab.locator("button, select, .field, #scrub, .row label, #window").filter(visible=True)
    for box in boxes.evaluate_all("all => all.map((one) => one.getBoundingClientRect().toJSON())"):
        assert min(box["width"], box["height"]) >= 32
        assert 0 <= box["left"] < box["right"] <= 360
    assert tab.eval_on_selector("aside", "panel => panel.scrollHeight == panel.clientHeight")


def test_heat_can_be_read_under_ten_thousand_agents(tab, show):
    cells = np.indices((100, 100)).reshape(2, -1).T
    full = {"walls": np.zeros((100, 100), bool), "size": (100, 100), "goals": cells[::-1]}
    show(Recording(scene(cells, outcome=(cells[:, 0] < 50) * code, **full) for code in (0, 4)))
    hottest = ImageColor.getrgb(style.STILL_RAMP[-1])
    tab.select_option("#heat", "blocked")
    pixels = board(tab)
    assert has(pixels, hottest).sum() == pytest.approx(has(pixels, FLOOR).sum(), rel=0.02)
    assert (has(pixels, BLUE).any(), tab.is_checked("#agents"), legend(tab)) == (False, False, [])
    tab.select_option("#heat", "")
    assert has(board(tab), BLUE).any()
    assert tab.is_checked("#goals")
