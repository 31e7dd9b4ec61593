"""Planes, and windows that are no upright square."""

import numpy as np
import pytest
from PIL import Image, ImageColor

from jaxsim.render import Recording, style, to_rgb, to_text

from .scenes import BLUE, FLOOR, scene
from .tabs import board, colours_at, drawn, go_to, legend, point_of

GRASS, BEAM, *_ = map(ImageColor.getrgb, style.PLANE_COLOURS)


def lawn(beam=2, **changes):
    """Grass on the first row and the last column, and a beam along part of the first row."""
    planes = np.zeros((2, 4, 6), int)
    planes[0, 0], planes[0, :, 5], planes[1, 0, 1 : 1 + beam] = 1, 7, 1
    return scene(planes=planes, plane_names=("grass", "beam"), **changes)


def test_a_later_plane_covers_an_earlier_and_agents_stand_on_both():
    assert to_text(lawn()).splitlines()[:2] == ["A : : ~ ~ ~", ". . # . . ~"]
    for side in (4, 16):
        middles = to_rgb(lawn(), cell_size=side)[side // 2 :: side, side // 2 :: side]
        assert [tuple(middles[0, col]) for col in (0, 1, 3)] == [BLUE, BEAM, GRASS]
    assert tuple(to_rgb(lawn(), cell_size=32)[0, 0]) == GRASS


def test_planes_are_saved_cropped_and_animated(tmp_path):
    Recording([lawn(size=(4, 6)), lawn(beam=0)]).save(tmp_path / "lawn.rec")
    recording = Recording.load(tmp_path / "lawn.rec")
    assert (recording[0].plane_names, recording[1].planes[0, 3, 5]) == (("grass", "beam"), 7)
    recording.export(tmp_path / "lawn.gif", cell_size=16)
    with Image.open(tmp_path / "lawn.gif") as gif:
        assert gif.convert("RGB").getpixel((24, 8)) == BEAM
        gif.seek(1)
        assert gif.convert("RGB").getpixel((24, 8)) == GRASS
    assert Recording(lawn(size=(2, 3), positions=[(0, 0)]))[0].planes.shape == (2, 2, 3)


@pytest.mark.parametrize(
    ("planes", "message"),
    [
        (np.ones((4, 6), bool), r"planes must have shape \[P, 4, 6\]"),
        (np.ones((1, 4, 6)), "planes must be integers"),
        (np.full((1, 4, 6), 256), "from 0 to 255, got 256"),
        (np.ones((16, 4, 6), bool), "from 0 to 15"),
    ],
)
def test_planes_that_cannot_be_drawn_are_refused(planes, message):
    with pytest.raises(ValueError, match=message):
        to_text(scene(planes=planes))


def test_the_page_draws_names_and_hides_them(tab, show):
    show(Recording([lawn(), lawn(beam=0)]))
    assert colours_at(board(tab), (0, 1), (0, 3), (2, 2)) == [BEAM, GRASS, FLOOR]
    assert {"grass", "beam"} <= set(legend(tab))
    tab.hover("#board", position=point_of(tab, 0, 2))
    assert drawn(tab).inner_text("#cell-name") == "row 0, col 2 · grass · beam"
    tab.hover("#board", position=point_of(tab, 1, 5))
    assert drawn(tab).inner_text("#cell-name") == "row 1, col 5 · grass: 7"
    go_to(tab, 1)
    assert colours_at(board(tab), (0, 1)) == [GRASS]
    tab.uncheck("#items")
    assert colours_at(board(tab), (0, 1)) == [FLOOR]


def test_the_page_shows_the_window_where_the_agent_looks(tab, show):
    show(
        Recording(lawn(headings=[way, 1], view_radius=3, _window=(3, 0, 1, True)) for way in (4, 2))
    )
    go_to(tab, 0, agent=0)
    seen = board(tab, "#window")
    side = len(seen) // 3
    assert seen.shape[1] == 4 * side
    middles = seen[side // 2 :: side, side // 2 :: side]
    assert [tuple(pixel) for pixel in middles[1, 1:]] == [BEAM, BEAM, GRASS]
    go_to(tab, 1)
    assert board(tab, "#window").shape[:2] == (4 * side, 3 * side)
