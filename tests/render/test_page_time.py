"""Where and when, on the replay page: jams, rates, the search for events, and cells' names."""

import numpy as np
import pytest
from PIL import ImageColor

from jaxsim.render import Recording, style

from .scenes import FLOOR, INK, jam, scene
from .tabs import (
    PHONE,
    board,
    colours_at,
    drawn,
    go_to,
    has,
    legend,
    point_of,
    terms,
    wait_for_step,
)

STUCK = ImageColor.getrgb(style.KIND_COLOURS["stuck"])
HOTTEST = ImageColor.getrgb(style.STILL_RAMP[-1])


def test_a_planners_wait_is_counted_drawn_and_remembered(tab, show):
    show(jam())
    go_to(tab, 15)
    assert tab.inner_text("#summary").endswith("0 blocked · 1 standing still · 1 stuck")
    assert colours_at(board(tab), (2.45, 0.45)) == [STUCK]
    assert "stuck: 20 steps or more on one cell" in legend(tab)

    go_to(tab, 50, agent=0)
    assert not has(board(tab), STUCK).any()
    facts = terms(tab, "facts")
    assert facts["So far"] == "20 moves\nrang twice\nstood still for 30 steps"
    assert facts["Longest stuck"] == "30 steps, from step 11"
    assert terms(tab, "history")["Steps 11–40"] == "stuck for 30 steps"  # noqa: RUF001
    marks = board(tab, "#marks")
    along = 50 * np.nonzero(has(marks, STUCK))[1] / marks.shape[1]
    assert (along.min(), along.max()) == pytest.approx((10, 40), abs=0.5)

    tab.click("#facts button")
    wait_for_step(tab, 11)
    assert terms(tab, "facts")["Longest stuck"] == "30 steps, from step 11"
    assert terms(tab, "history")["Steps 11–40"] == "stuck for 30 steps"  # noqa: RUF001


def test_small_cells_show_who_is_stuck(tab, show):
    show(Recording([scene(walls=np.zeros((4, 300), bool), size=(4, 300))] * 21))
    go_to(tab, 1)
    assert has(board(tab), STUCK).any()


def test_heat_covers_the_chosen_steps(tab, show):
    show(jam())
    tab.select_option("#heat", "still")
    tab.select_option("#span", "chosen")
    for first, last, colour in ((0, 10, FLOOR), (40, 50, HOTTEST), (41, 50, FLOOR)):
        tab.fill("#first", str(first))
        tab.fill("#last", str(last))
        assert colours_at(board(tab), (2, 0)) == [colour]
    for wrong in ("40", "51", "", "-1", "x"):
        tab.fill("#last", wrong)
        assert drawn(tab).inner_text("#heat-key").startswith("Give two steps from 0 to 50")
    assert tab.inner_text("#clock") == "Step 0 of 50"


@pytest.mark.parametrize("tab", [{"viewport": {"width": 900, "height": 600}}, PHONE], indirect=True)
def test_each_rate_lies_along_the_slider(tab, show):
    show(jam())
    names = tab.locator(".rate .name").all_inner_texts()
    assert names == ["rang", "knocked", "standing still", "stuck"]
    slider, bars = (tab.locator(each).last.bounding_box() for each in ("#scrub", ".bars"))
    assert (bars["x"], bars["width"]) == pytest.approx((slider["x"] + 8, slider["width"] - 16))
    filled = "(path) => [10, 11, 40, 41].map((x) => path.isPointInFill(new DOMPoint(x - 0.5, 0.5)))"
    assert tab.locator(".bars path").last.evaluate(filled) == [False, True, True, False]
    tab.locator(".bars").last.click(position={"x": bars["width"] * 19.5 / 50, "y": 5})
    wait_for_step(tab, 20)
    values = tab.locator(".rate .value").all_inner_texts()
    assert values == ["0 a step, peak 1"] * 2 + ["1 a step, peak 1"] * 2


def test_a_peak_says_that_it_is_a_mean(tab, show):
    """The last bar is one step wide, and still a mean of two."""
    show(
        Recording(scene([(0, step % 2)], events=[0 if step == 101 else -1]) for step in range(102))
    )
    assert tab.inner_text(".rate .value") == "0 a step, peak 0.5 (means of 2 steps)"


def test_any_kind_of_event_is_stepped_through_with_no_agent_selected(tab, show):
    show(jam())
    for key, step in (("n", 5), ("n", 30), ("n", 45), ("n", 45), ("p", 30)):
        tab.keyboard.press(key)
        wait_for_step(drawn(tab), step)
    assert terms(tab, "found") == {"knocked": "agent 1"}
    assert has(board(tab), INK).any()
    tab.select_option("#kind", "stuck")
    tab.click("#earlier")
    wait_for_step(tab, 11)
    assert terms(tab, "found") == {"now stuck": "agent 0"}
    assert tab.get_attribute("#later", "aria-disabled") == "true"

    tab.click("#found button")
    assert (drawn(tab).input_value("#agent"), terms(tab, "found")) == ("0", {})
    tab.select_option("#kind", "rang")
    tab.keyboard.press("n")
    wait_for_step(tab, 45)


def test_a_mouse_names_the_cell_under_it(tab, show):
    show(jam())
    tab.hover("#board", position=point_of(tab, 1, 2))
    assert tab.inner_text("#cell-name") == "row 1, col 2"
    tab.hover("#board", position=point_of(tab, 3, 4))
    assert tab.inner_text("#cell-name") == "row 3, col 4 · agent 1"
    tab.select_option("#heat", "still")
    tab.hover("#board", position=point_of(tab, 2, 0))
    assert tab.inner_text("#cell-name") == "row 2, col 0 · agent 0 · 30 steps"
    tab.hover("#board", position={"x": 1, "y": 1})
    assert tab.is_hidden("#cell-name")


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_a_tap_names_a_cell(tab, show):
    show(jam())
    tab.tap("#board", position=point_of(tab, 3, 3))
    tab.tap("#zoom-out")
    assert drawn(tab).inner_text("#cell-name") == "row 3, col 3"
