"""A task's own counts, several events in a step, idle agents, and who serves which item."""

import numpy as np
import pytest

from jaxsim.render import Recording, style, to_rgb, to_text
from jaxsim.render.tiles import rgb

from .scenes import BLUE, FLOOR, ORANGE, depot, scene
from .tabs import board, click_cell, colours_at, drawn, go_to, has, legend, point_of, terms
from .test_activity import counted, picture
from .test_page import MARKUP

TOTALS = dict.fromkeys(
    ("changed its order", "was taken off its order", "picked up", "delivered", "got an order"), 1
)


def test_every_event_counts_and_an_idle_agent_does_not_stand_still(tab, show):
    activity = counted(depot())
    assert {words: steps.sum() for words, steps in activity.events.items()} == TOTALS
    assert not activity.by_step["still"].any()
    show(depot())
    go_to(tab, 3, agent=0)
    assert terms(tab, "totals") == dict.fromkeys(TOTALS, "1")
    assert terms(tab, "facts")["Outcome"] == "delivered; got an order"
    go_to(tab, 3, agent=1)
    facts = terms(tab, "facts")
    assert (facts["Outcome"], "Goal" in facts) == ("idle", False)
    assert facts["So far"].endswith("idle for 3 steps")


def test_a_tasks_event_hides_no_arrival_and_leaving_a_goal_is_one(tab, show):
    steps = [((0, 0), -1, True), ((0, 1), 0, True), ((0, 2), -1, True), ((0, 2), 0, False)]
    recording = Recording(
        scene([cell], goals=[(0, 1)], events=[event], present=[present], event_names=("rang",))
        for cell, event, present in steps
    )
    totals = {"rang": 2, "arrived": 1, "left its goal": 1, "left the grid": 1}
    assert {words: steps.sum() for words, steps in counted(recording).events.items()} == totals
    show(recording)
    go_to(tab, 3, agent=0)
    assert terms(tab, "totals") == {words: str(total) for words, total in totals.items()}
    assert list(terms(tab, "history").values())[1:] == ["left its goal", "rang; arrived"]


def test_the_page_tells_who_serves_which_order(tab, show):
    show(depot())
    served = {"agent 0": "order 10, on row 2, col 4", "agent 1": "order 11, on row 2, col 4"}
    assert terms(tab, "services") == served
    assert {"to the order that it serves", "how many are on one cell", "idle"} <= set(legend(tab))
    for agent in "010":
        click_cell(tab, 2, 4)
        assert tab.input_value("#agent") == agent
    go_to(tab, 3)
    tab.hover("#board", position=point_of(tab, 2, 4))
    assert tab.inner_text("#cell-name").split(" · ")[1:] == [
        *("goal of agent 0", "order 13: agent 0", "order 10: no agent", "order 11: no agent")
    ]
    assert [
        words for words in tab.locator("#history dd").all_inner_texts() if words[0] in "sc"
    ] == [*("serves order 13", "serves order 12", "changed its order", "serves order 10")]
    go_to(tab, 2)
    assert terms(tab, "facts")["Serves"] == "order 12"
    tab.hover("#board", position=point_of(tab, 3, 5))
    assert tab.inner_text("#cell-name") == "row 3, col 5 · agent 1, idle"


def test_the_new_names_stay_text(tab, show):
    show(Recording(each.replace(count_names=(MARKUP,)) for each in depot(MARKUP)))
    go_to(tab, 1, agent=0)
    assert tab.locator(".count .name").first.text_content() == MARKUP
    assert terms(tab, "facts")["Serves"].startswith(MARKUP)
    assert tab.locator("img").count() == 0


def test_counts_are_charted(tab, show, tmp_path):
    (name, values), (unnamed, _) = counted(depot()).counts
    assert (name, values.tolist(), unnamed) == ("waiting orders", [3, 2, 3], "count 1")
    pixels = picture(depot(), tmp_path, rates=True)
    assert has(pixels, rgb(style.KIND_COLOURS["count"])).any()
    show(depot())
    assert tab.locator(".count .value").last.inner_text() == "no value now, peak 1.5 at step 3"
    go_to(tab, 2)
    assert tab.locator(".count .value").first.inner_text() == "2 now, peak 3 at step 0"
    filled = "(path) => [1, 2, 3].map((x) => path.isPointInFill(new DOMPoint(x - 0.5, 0.1)))"
    assert tab.locator(".count path").first.evaluate(filled) == [True, False, True]


def test_a_teams_count_has_its_colour(tab, show):
    names = {"team_names": ("", "red"), "count_names": ("red's lead", "redder")}
    show(Recording(each.replace(**names) for each in depot()))
    fills = [path.get_attribute("fill") for path in tab.locator(".count path").all()]
    assert fills == [style.AGENT_COLOURS[1], style.KIND_COLOURS["count"]]


@pytest.mark.parametrize("labelled", [False, True])
def test_items_on_one_cell_show_their_number(tab, show, labelled):
    piles = [
        scene(
            items=[(2, 4)] * 3,
            item_kinds=np.where(np.arange(3) < count, 0, -1),
            **{"item_labels": [2, 2, 2]} if labelled else {},
        )
        for count in (1, 2, 3)
    ]
    assert len({to_rgb(pile).tobytes() for pile in piles}) == 3
    assert "*+" in to_text(piles[1])
    show(Recording(piles))
    boards = set()
    for step in range(3):
        go_to(tab, step)
        boards.add(board(tab).tobytes())
    assert len(boards) == 3


def test_an_idle_agent_is_pale_and_has_no_goal(tab, show):
    idle = scene(goals=[(-1, -1), (3, 5)], idle=[True, True])
    pale = [(np.add(colour, FLOOR) / 2).tolist() for colour in (BLUE, ORANGE)]
    pixels = to_rgb(idle, cell_size=40)
    np.testing.assert_allclose(pixels[[20, 140, 123], [20, 220, 205]], [*pale, FLOOR], atol=2)
    show(Recording(idle))
    shown = colours_at(board(tab), (0, 0), (3, 5), (3.4, 5.4))
    np.testing.assert_allclose(shown, [*pale, FLOOR], atol=2)
    assert "arrived" not in legend(tab)


@pytest.mark.parametrize("tab", [{"viewport": {"width": 320, "height": 640}}], indirect=True)
def test_all_fits_the_narrowest_phone(tab, show):
    show(depot())
    go_to(tab, 3, agent=0)
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    own_width = "(list) => Object.assign(list.style, { justifySelf: 'start' }) && list.offsetWidth"
    assert tab.locator("#speed").bounding_box()["width"] >= tab.eval_on_selector(
        "#speed", own_width
    )
    cut = "all => all.filter((one) => one.scrollWidth > one.clientWidth).length"
    assert drawn(tab).eval_on_selector_all(".rate span", cut) == 0
    lines = tab.locator("#facts dd div").all()
    assert len({line.bounding_box()["height"] for line in lines}) == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"assigned": [0, 0]}, "it has no items"),
        ({"assigned": [0, 1], "items": [(0, 1)]}, r"assigned\[1\] is 1, and must be from -1 to 0"),
        ({"events": [[0, 1], [0, 200]]}, r"events\[1\] is 200"),
        ({"events": np.zeros((2, 17), int)}, "E must be from 1 to 16"),
        ({"events": np.zeros((2, 2), bool)}, "events must be integers"),
        ({"counts": 3}, r"counts must have shape \[C\]"),
    ],
)
def test_what_cannot_be_drawn_is_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        Recording(scene(**fields))
