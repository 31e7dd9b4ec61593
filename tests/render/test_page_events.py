"""What the replay page tells of an episode."""

from pathlib import Path

import numpy as np
import pytest

from jaxsim import Outcome, grid
from jaxsim.render import Recording

from .scenes import BLUE, FLOOR, GREEN, INK, ORANGE, RED, scene, story
from .tabs import (
    board,
    colours_at,
    drawn,
    go_to,
    has,
    icon,
    legend,
    pixels_of,
    terms,
    wait_for_step,
)

WAITED, MOVED, WALL, AGENT = Outcome.WAITED, Outcome.MOVED, Outcome.WALL, Outcome.AGENT
MOVES = tuple(map(tuple, grid.MOVES[:5].tolist()))


def meal():
    """Agent 0 bumps into food twice and loads it. Agent 1 is tagged in step 2. Then all is done."""
    steps = [(WAITED, -1, -1), (WALL, 0, -1), (WALL, 0, 2), (WAITED, 1, -1), (WAITED, 1, -1)]
    return Recording(
        scene(
            present=[True, step < 2],
            outcome=[outcome, WAITED],
            events=events,
            event_names=("blocked by food", "loaded food", "tagged"),
            labels=[2, 1],
            label_name="level",
            items=[(0, 1)],
            item_kinds=[0 if step < 3 else -1],
            item_labels=[2],
            item_names=("food",),
            item_label_name="weight",
            time=min(step, 3),
        )
        for step, (outcome, *events) in enumerate(steps)
    )


def test_the_panel_says_a_tasks_events_with_their_steps(tab, show):
    show(meal())
    go_to(tab, 1, agent=0)
    assert terms(tab, "facts") == {
        "Level": "2",
        "Cell": "row 0, col 0",
        "Outcome": "blocked by food",
        "So far": "0 moves\nblocked by food once",
    }
    go_to(tab, 4)
    assert terms(tab, "history") == {"Step 3": "loaded food", "Steps 1–2": "blocked by food"}  # noqa: RUF001
    assert terms(tab, "totals") == {
        "blocked by food": "2",
        "tagged": "1",
        "left the grid": "1",
        "loaded food": "1",
        "blocked, by any cause": "2",
        "standing still": "1 step",
    }
    go_to(tab, 4, agent=1)
    assert terms(tab, "facts")["Outcome"] == "tagged at step 2"
    tab.click("#history button")
    wait_for_step(tab, 2)
    # It leaves a cross, and no disc.
    assert colours_at(board(tab), (3.2, 5.2), (3.3, 5)) == [ORANGE, FLOOR]


def test_the_legend_has_what_is_drawn_and_nothing_else(tab, show):
    show(meal())
    agents = ["agent", "agent's level", "blocked", "loaded food", "left the grid: tagged"]
    assert legend(tab) == [*agents, "food, with its weight", "food, just taken", "wall"]
    tab.uncheck("#agents")
    tab.uncheck("#items")
    assert legend(tab) == ["wall"]

    show(Recording(story()))
    unselected = legend(tab)
    go_to(tab, 2, agent=0)
    assert legend(tab)[len(unselected) :] == [
        "its blocks, on the slider",
        "selected agent",
        "its goal",
        "its window",
        "its way from here",
        "its way so far to this goal",
    ]

    pair = {"positions": [(0, 0)] * 2, "teams": [1, 1], "team_names": ("absent", "here")}
    for width, entries in ((6, ["here", "several agents"]), (300, ["here"])):
        show(Recording(scene(**pair, walls=np.zeros((4, width), bool), size=(4, width))))
        assert legend(tab) == entries


def test_an_event_and_a_block_both_show_and_the_counts_add_up(tab, show):
    steps = [(WAITED, -1), (WALL, 0), (WALL, 0), (WALL, -1), (AGENT, 1), (WALL, 1)]
    names = ("blocked by food", "scored")
    show(Recording(scene([(0, 0)], outcome=[o], events=[e], event_names=names) for o, e in steps))
    go_to(tab, 4, agent=0)
    assert terms(tab, "facts")["Outcome"] == "scored; blocked by an agent"
    assert {"blocked", "scored"} <= set(legend(tab))
    go_to(tab, 5)
    assert terms(tab, "facts")["So far"].split("\n") == [
        "0 moves",
        "scored twice",
        "blocked by food twice",
        "blocked by a wall once",
        "blocked by an agent once",
        "blocked by an obstacle once",
    ]
    assert terms(tab, "totals")["blocked, by any cause"] == "5"


def test_an_icon_has_the_colour_of_the_team_that_it_is_about(tab, show):
    tag = {"teams": [0, 1], "event_names": ("tagged", "tagged a runner")}
    end = scene(**tag, events=[0, 1], present=[False, True], outcome=[WAITED, WALL])
    show(Recording([scene(**tag, events=[-1, -1]), end]))
    for words, team in (("tagged a runner", 1), ("blocked", 1), ("left the grid: tagged", 0)):
        shown = [has(icon(tab, words), colour).any() for colour in (BLUE, ORANGE)]
        assert shown == [team == 0, team == 1]


def test_a_taken_item_leaves_a_mark_for_its_step(tab, show):
    show(meal())
    for step, marked in ((2, False), (3, True), (4, False)):
        go_to(tab, step)
        assert (colours_at(board(tab), (0.22, 1.22)) == [INK]) == marked


def test_lifelong_arrivals_are_shown_counted_and_marked(tab, show):
    """Along row 3 to (3, 2), then up to (2, 3) with one block, and on. No event is named."""
    cells = [(3, 0), (3, 1), (3, 2), (3, 3), (3, 3), (2, 3), (2, 4)]
    goals = [(3, 2)] * 2 + [(2, 3)] * 3 + [(0, 5)] * 2
    show(
        Recording(
            scene([cell], goals=[goal], outcome=[AGENT * (step == 4)], view_radius=0)
            for step, (cell, goal) in enumerate(zip(cells, goals, strict=True))
        )
    )
    for step, filled in ((1, False), (2, True), (3, False)):
        go_to(tab, step)
        assert (colours_at(board(tab), (3.4, 2.4)) != [FLOOR]) == filled

    go_to(tab, 4, agent=0)
    earlier_leg, this_leg, later_leg = colours_at(board(tab), (3, 0.7), (3, 2.2), (2, 3.7))
    assert (earlier_leg, this_leg, later_leg) == (FLOOR, INK, FLOOR)
    marks = board(tab, "#marks")
    for colour, steps in ((GREEN, {2, 5}), (RED, {4})):
        along = np.nonzero(has(marks, colour))[1] / marks.shape[1]
        assert set(np.rint(6 * along)) == steps
    for key, step in (("p", 2), ("n", 4), ("n", 5)):
        tab.keyboard.press(key)
        wait_for_step(tab, step)
    assert terms(tab, "totals") == {"arrived": "2", "blocked": "1"}
    assert terms(tab, "facts")["So far"] == "4 moves\narrived twice\nblocked by an agent once"


@pytest.mark.parametrize(
    ("collisions", "moves", "blockers"),
    [
        ("follow", MOVES, {0: "agent 1", 1: "agent 0 or 2", 3: "agent 4", 5: "an agent"}),
        ("strict", MOVES, {1: "agent 0 or 2", 5: "agent 6"}),
        ("", (), {0: "an agent"}),
    ],
)
def test_a_blocker_is_named_where_it_is_known(tab, show, collisions, moves, blockers):
    """Three stand in a row, agent 4 beats agent 3 to a cell, and agent 6 is leaving one."""
    before = [(0, 0), (0, 1), (0, 2), (3, 0), (3, 2), (0, 5), (1, 5)]
    after = [(0, 0), (0, 1), (0, 2), (3, 0), (3, 1), (0, 5), (2, 5)]
    outcome = [AGENT, AGENT, WAITED, AGENT, MOVED, AGENT, MOVED]
    rules = {"_moves": moves, "_collisions": collisions}
    show(Recording([scene(before, **rules), scene(after, outcome=outcome, **rules)]))
    for agent, blocker in blockers.items():
        go_to(tab, 1, agent)
        assert terms(tab, "facts")["Outcome"] == f"blocked by {blocker}"
    if collisions == "strict":
        tab.click("#facts button")
        assert drawn(tab).input_value("#agent") == "6"


# The page is given the times of its screen refreshes, so that it stops between two steps.
PLAY_FOR = """(times) => {
  const refreshes = [];
  window.requestAnimationFrame = (draw) => refreshes.push(draw);
  document.getElementById("speed").value = 1;
  document.getElementById("play").click();
  return times.map((now) => {
    refreshes.pop()(now);
    return [document.body.innerText, document.getElementById("board").toDataURL()];
  });
}"""


def test_in_play_the_board_and_the_panel_show_the_same_step(tab, show):
    first = scene(items=[(0, 3)], item_kinds=[0], goals=[(2, 0), (2, 5)])
    second = scene(items=[(0, 3)], item_kinds=[-1], goals=[(2, 1), (2, 5)], present=[True, False])
    show(Recording([first, second]))
    shown = drawn(tab).evaluate(PLAY_FOR, [0, 200, 400, 600, 800])
    for (text, picture), step in zip(shown, (0, 0, 0, 1, 1), strict=True):
        assert f"Step {step} of" in text
        assert f"{2 - step} agent" in text
        item, agent, *goals = colours_at(pixels_of(picture), (0, 3), (3.3, 5), (2.26, 0), (2.26, 1))
        assert (item == INK, agent == FLOOR, goals.index(BLUE)) == (step == 1, step == 1, step)


def test_an_item_glides_next_door_and_jumps_farther(tab, show):
    show(Recording(scene(items=cells) for cells in ([(0, 2), (2, 0)], [(0, 3), (2, 4)])))
    _, picture = drawn(tab).evaluate(PLAY_FOR, [0, 200, 400])[-1]
    colours = colours_at(pixels_of(picture), (0, 1.7), (0, 2.7), (2, 0), (2, 1.6))
    assert [colour != FLOOR for colour in colours] == [False, True, True, False]


def test_a_recording_of_version_1_has_its_arrivals(tab, show):
    show(Recording.load(Path(__file__).parents[1] / "stored/v1/yard.rec"))
    go_to(tab, 7, agent=0)
    assert terms(tab, "totals")["arrived"] == "2"
    assert terms(tab, "facts")["Outcome"].startswith("arrived at step ")
