"""Standing still, being stuck and the rates of events, in the pictures and on the page."""

import itertools

import numpy as np
import pytest
from PIL import Image

from jaxsim import Outcome
from jaxsim.render import Recording, style
from jaxsim.render.activity import STUCK_STEPS, count_activity
from jaxsim.render.tiles import rgb

from .scenes import jam, scene, story
from .tabs import drawn, go_to, has, terms


def counted(recording, first=1, last=None):
    steps = range(first, len(recording) if last is None else last + 1)
    return count_activity(recording._caption, recording._arrays, steps)


@pytest.mark.parametrize(
    ("changes", "still", "stuck"),
    [
        (lambda step: {}, True, True),
        (lambda step: {"goals": [(0, 1)]}, True, True),
        (lambda step: {"headings": [1 + step % 4]}, False, True),
        (lambda step: {"outcome": [Outcome.AGENT]}, False, True),
        (lambda step: {"outcome": [Outcome.WALL], "events": [0]}, False, True),
        (lambda step: {"positions": [(0, step % 2)]}, False, False),
        (lambda step: {"goals": [(0, 0)]}, False, False),
        (lambda step: {"events": [0]}, False, False),
        (lambda step: {"idle": [True]}, False, False),
        (lambda step: {"present": [False]}, False, False),
        (lambda step: {"time": 1 + min(step, 1), "events": [0 if step else -1]}, False, False),
    ],
)
def test_what_stands_still_and_what_is_stuck(changes, still, stuck):
    scenes = [scene(**{"positions": [(0, 0)]} | changes(step)) for step in range(STUCK_STEPS + 1)]
    by_step = counted(Recording(scenes)).by_step
    assert by_step["still"].tolist() == [still] * STUCK_STEPS
    assert by_step["stuck"].tolist() == [stuck] * STUCK_STEPS
    assert not counted(Recording(scenes[:-1])).by_step["stuck"].any()


def sluggish(agents, steps, size):
    """Agents that seldom do anything, but then anything. The world is done for a few steps."""
    rng = np.random.default_rng(agents)
    draws = {
        "positions": lambda: rng.integers(0, size, (agents, 2)),
        "goals": lambda: rng.integers(0, size, (agents, 2)),
        "headings": lambda: rng.integers(1, 5, agents),
        "present": lambda: rng.random(agents) < 0.7,
        "idle": lambda: rng.random(agents) < 0.1,
    }
    fields, scenes = {name: draw() for name, draw in draws.items()}, []
    for step in range(steps + 1):
        if 50 < step < 55:
            scenes.append(scenes[-1])
            continue
        for name, draw in draws.items():
            fields[name] = np.where(rng.random(agents) < 0.04, draw().T, fields[name].T).T
        rare = (rng.random((2, agents)) < [[0.1], [0.02]]) & (step > 0)
        scenes.append(
            scene(
                **fields,
                walls=np.zeros(size, bool),
                size=size,
                outcome=rare[0] * Outcome.AGENT,
                events=np.where(rare[1], rng.integers(-1, 3, (2, agents)), -1).T,
                event_names=("rang",),
                time=step,
            )
        )
    return Recording(scenes)


def slow_stays(recording):
    """The (step, row, col) of each step that an agent stands still, and that it is stuck."""
    scenes, found = list(recording), {"still": [], "stuck": []}
    for agent in range(len(scenes[0].present)):
        stay = []
        for step, (old, new) in enumerate([*itertools.pairwise(scenes), scenes[-1:] * 2], start=1):
            cell, blocked = tuple(new.positions[agent]), new.outcome[agent] == Outcome.AGENT
            there = old.present[agent] and new.present[agent] and old.time != new.time
            got_goal = cell == tuple(old.goals[agent]) != tuple(new.goals[agent])
            got_goal &= not old.idle[agent]
            passive = blocked or not (new.events[agent].max() >= 0 or got_goal)
            there &= not new.idle[agent]
            if there and passive and tuple(old.positions[agent]) == cell != tuple(new.goals[agent]):
                stay.append((step, *cell))
                if not blocked and old.headings[agent] == new.headings[agent]:
                    found["still"].append((step, *cell))
            else:
                found["stuck"] += stay * (len(stay) >= STUCK_STEPS)
                stay = []
    return found


WORLDS = [(12, 150, (2, 3)), (1, 150, (1, 4)), (3, 1, (4, 1)), (1, 0, (1, 1))]


@pytest.mark.parametrize(("agents", "steps", "size"), WORLDS)
def test_any_range_counts_as_a_slow_reference_does(agents, steps, size):
    recording = sluggish(agents, steps, size)
    for kind, found in slow_stays(recording).items():
        assert found or agents < 12
        wanted = np.zeros((steps + 1, *size), int)
        for place in found:
            wanted[place] += 1
        for first, last in ((1, steps), (steps // 2 + 1, steps - steps // 3)):
            activity, part = counted(recording, first, last), wanted[first : last + 1]
            assert np.array_equal(activity.by_cell[kind], part.sum(axis=0))
            assert np.array_equal(activity.by_step[kind], part.sum(axis=(1, 2)))


@pytest.mark.parametrize(("agents", "steps", "size"), WORLDS)
def test_the_page_counts_as_the_pictures_do(tab, show, agents, steps, size):
    show(recording := sluggish(agents, steps, size))
    go_to(tab, steps)
    activity = counted(recording)
    names = {"blocked": "blocked", "still": "standing still", "stuck": "stuck"}
    wanted = activity.events | {name: activity.by_step[kind] for kind, name in names.items()}
    totals = {name: int(text.split()[0]) for name, text in terms(tab, "totals").items()}
    assert totals == {name: counts.sum() for name, counts in wanted.items() if counts.any()}

    def assert_key_agrees(kind, first, last):
        counts = counted(recording, first, last).by_cell[kind]
        row, col = np.unravel_index(counts.argmax(), counts.shape)
        key = drawn(tab).text_content("#heat-key")
        assert (f"row {row}, col {col}" if counts.any() else "There are none") in key
        ticks = tab.locator("#heat-key span").all_inner_texts()
        assert ticks[-1:] == [str(counts.max())] * bool(counts.any())

    for kind in activity.by_cell:
        tab.select_option("#heat", "traffic" if kind == "moved" else kind)
        assert_key_agrees(kind, 1, steps)
    if agents == 12:
        tab.select_option("#span", "100")
        for step in (140, 150, 120, 90, 0, 10):
            go_to(tab, step)
            assert_key_agrees("stuck", max(step - 99, 1), step)


def test_a_heat_map_counts_moves_and_blocked_moves(tmp_path):
    recording = Recording(story())
    traffic, blocked = map(counted(recording).by_cell.get, ("moved", "blocked"))
    assert np.argwhere(traffic).tolist() == [[0, 1], [1, 1], [3, 3], [3, 4]]
    assert (traffic.sum(), blocked.sum(), blocked[1, 1]) == (4, 2, 2)

    # A world that is done shows its last step again.
    ended = Recording(story()[time].replace(time=np.int32(time)) for time in (1, 2, 2))
    assert counted(ended).by_cell["blocked"].sum() == 1

    pixels = picture(recording, tmp_path, heat_map=True, cell_size=40)
    for ramp, cells in ((style.TRAFFIC_RAMP, 4), (style.BLOCKED_RAMP, 1)):
        assert has(pixels, rgb(ramp[-1])).sum() // 40**2 == cells


def picture(recording, folder, **options):
    recording.export(folder / "picture.png", **options)
    return np.asarray(Image.open(folder / "picture.png").convert("RGB"))


@pytest.mark.parametrize(
    ("steps", "cells"), [(None, 2), ((0, 10), 0), ((20, 20), 2), ((-9, -1), 0)]
)
def test_a_heat_map_shows_a_planners_jam_in_its_steps(tmp_path, steps, cells):
    pixels = picture(jam(), tmp_path, heat_map=True, steps=steps, cell_size=40)
    assert has(pixels, rgb(style.STILL_RAMP[-1])).sum() // 40**2 == cells


def test_a_chart_shows_when_things_happened(tmp_path):
    def steps_of(kind, **options):
        """Where a colour begins and ends, in steps. The axis is the line of the walls' colour."""
        pixels = picture(jam(), tmp_path, rates=True, **options)
        axis = np.flatnonzero(has(pixels, rgb(style.WALL)).any(axis=0))
        bars = np.flatnonzero(has(pixels, rgb(style.KIND_COLOURS[kind])).any(axis=0))
        first, last = options.get("steps", (1, 50))
        return np.rint(first - 1 + (bars[[0, -1]] - axis[0]) / np.ptp(axis) * (last - first + 1))

    assert steps_of("stuck").tolist() == [10, 40]
    assert steps_of("still", steps=(31, 50)).tolist() == [30, 40]
    assert steps_of("event").tolist() == [4, 45]


@pytest.mark.parametrize(("agents", "steps", "size"), WORLDS[1:])
def test_the_smallest_recordings_have_both_pictures(tmp_path, agents, steps, size):
    recording = sluggish(agents, steps, size)
    heat, rates = (picture(recording, tmp_path, **{name: True}) for name in ("heat_map", "rates"))
    assert len(picture(recording, tmp_path, heat_map=True, rates=True)) == len(heat) + len(rates)


@pytest.mark.parametrize("steps", [3, (1,), "12", (1, 2.5), (1, None), range(3)])
def test_steps_must_be_two_whole_numbers(tmp_path, steps):
    with pytest.raises(ValueError, match="steps must"):
        picture(jam(), tmp_path, rates=True, steps=steps)


def test_a_heat_map_of_one_pixel_a_cell_loses_no_cell(tmp_path):
    walls = np.random.default_rng(0).random((301, 517)) < 0.5
    walls[0, 0] = False
    still = scene(positions=[(0, 0)], walls=walls, size=walls.shape)
    pixels = picture(Recording([still]), tmp_path, heat_map=True, cell_size=1)
    floor = has(pixels, rgb(style.FLOOR))
    top, left = np.argwhere(floor)[0]
    assert floor.sum() == 4 * (~walls).sum()
    assert np.array_equal(floor[top : top + 301, left : left + 517], ~walls)
