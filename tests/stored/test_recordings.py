"""Recordings of each version open with all that they hold."""

from pathlib import Path

from jaxsim.render import Recording, to_text

HERE = Path(__file__).parent


def test_version_1_names_no_events():
    last = Recording.load(HERE / "v1/yard.rec")[-1]
    assert (last.events, last.event_names, last.label_name, last.time) == (None, (), "", None)


def test_version_2_has_events_and_says_what_its_labels_mean():
    first, bumped, loaded = Recording.load(HERE / "v2/meal.rec")
    assert to_text(first) == "A1*2B1"
    assert (first.label_name, first.item_label_name, loaded.time) == ("level", "level", 2)
    assert [first.event_names[event] for event in loaded.events] == ["loaded food"] * 2
    assert (first.event_names[bumped.events[0]], bumped.events[1]) == ("blocked by food", -1)
    assert (first._collisions, first._moves[1]) == ("contested", (-1, 0))


def test_version_3_has_headings():
    recording = Recording.load(HERE / "v3/turns.rec")
    assert [scene.headings.tolist() for scene in recording][1::3] == [[4, 4], [2, 1]]
    assert to_text(recording[-1]) == ". . a .\n. # Av.\n. B^. ."


def test_version_4_has_planes_and_the_shape_of_a_window():
    last = Recording.load(HERE / "v4/orchard.rec")[-1]
    assert to_text(last) == "A>: : .\n~ ~ ~ #"
    assert (last.plane_names, last._window) == (("apple", "beam"), (9, 1, 5, True))


def test_version_4_has_counts_several_events_and_who_serves_which_item():
    last = Recording.load(HERE / "v4/depot.rec")[-1]
    assert (last.count_names, last.counts.tolist()) == (("waiting orders",), [3, 1.5])
    assert [last.event_names[event] for event in last.events[0]] == ["delivered", "got an order"]
    assert (last.item_noun, last.item_numbers[last.assigned[0]]) == ("order", 13)
    assert last.idle.tolist() == [False, True]
