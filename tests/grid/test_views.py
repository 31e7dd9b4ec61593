"""Views, beside a reference that looks at one cell at a time."""

import math
from fractions import Fraction

import jax
import numpy as np
import pytest

from jaxsim import grid
from jaxsim.grid import Layer, View


def cell_seen(cell, heading, down, right):
    ahead = grid.MOVES[heading]
    return tuple(cell - down * ahead + right * np.array([ahead[1], -ahead[0]]))


def value_at(plane, cell, outside=0):
    on_map = all(0 <= at < side for at, side in zip(cell, plane.shape, strict=True))
    return plane[cell] if on_map else outside


def is_hidden(blocks, down, right):
    """`blocks(down, right)` says whether a cell is opaque."""
    length = max(abs(down), abs(right))
    for step in range(1, length):
        point = [Fraction(step * far, length) for far in (down, right)]
        nearest = [
            {math.floor(at + Fraction(1, 2)), math.ceil(at - Fraction(1, 2))} for at in point
        ]
        if all(blocks(row, col) for row in nearest[0] for col in nearest[1]):
            return True
    return False


def window(view, cell, heading, plane, outside=0, opaque=None):
    def blocks(down, right):
        return value_at(opaque, cell_seen(cell, heading, down, right), True)

    found = np.zeros(view.shape)
    for row, col in np.ndindex(view.shape):
        down, right = row - view.ahead, col - view.sides
        length = view.ahead if down < 0 else view.behind
        far = Fraction(down, length or 1) ** 2 + Fraction(right, view.sides or 1) ** 2
        if not (view.round and far > 1) and not (
            opaque is not None and is_hidden(blocks, down, right)
        ):
            found[row, col] = value_at(plane, cell_seen(cell, heading, down, right), outside)
    return found


def marking(view, cell, heading, cells, clipped):
    """A window with a 1 on each of `cells`."""
    found, ahead = np.zeros(view.shape), grid.MOVES[heading]
    for step in np.reshape(cells, (-1, 2)) - cell:
        place = np.array([view.ahead - step @ ahead, view.sides + step @ (ahead[1], -ahead[0])])
        nearest = place.clip(0, np.array(view.shape) - 1).astype(int)
        found[*nearest] += clipped or (nearest == place).all()
    return found


def highest(cells, values, shape):
    plane = np.zeros(shape)
    for cell, value in zip(map(tuple, cells), values, strict=True):
        if value_at(plane, cell, None) is not None:
            plane[cell] = max(plane[cell], value)
    return plane


CASES = {
    "one cell": ((1, 1), 1, View(0), False, False),
    "upright": ((7, 16), 9, View(3), False, False),
    "turned": ((6, 9), 9, View(2, round=True), True, False),
    "off centre": ((9, 1), 5, View(ahead=4, behind=1, sides=2, round=True), False, True),
    "off centre, turned": ((8, 11), 9, View(ahead=3, behind=0, sides=4), True, True),
    "a line": ((1, 9), 4, View(ahead=10, behind=2, sides=0), True, True),
    "sparse": ((40, 50), 6, View(ahead=9, behind=8, sides=7), True, True),
}


@pytest.mark.parametrize(("shape", "count", "view", "turns", "hides"), CASES.values(), ids=CASES)
def test_every_kind_of_layer_matches_the_reference(compiled, shape, count, view, turns, hides):
    rng = np.random.default_rng(0)
    walls, (present, shown) = rng.random(shape) < 0.2, rng.random((2, count)) < [[0.85], [0.7]]
    counts, depths = rng.integers(-3, 40, shape), rng.normal(size=shape).astype(np.float32)
    cells, goals = rng.integers(0, np.minimum(shape, 12), (2, count, 2))  # some cells repeat
    items = cells + rng.integers(-2, 3, (count, 2))  # some are off the map
    teams, marks, levels = rng.integers(0, [[3], [16], [300]], (3, count))
    headings = rng.integers(1, 5, count) if turns else np.ones(count, int)
    own = rng.integers(0, 4, (count, *view.shape))
    cells[~present] = -50

    def read(walls, counts, depths, cells, present, headings):
        layers = [
            view.prepare(Layer(walls, outside=1, opaque=hides)),
            Layer(counts, outside=7, bits=5),
            view.prepare(Layer(depths, outside=-1.5)),
            Layer.of_agents(items, shown, shape),
            Layer.of_flags(counts, [4, 1]),
            Layer.by_team(
                [Layer.of_agents(cells, levels * (teams == t), shape, bits=8) for t in range(3)],
                teams,
            ),
            Layer.of_goals(goals, shown),
            Layer.beside(marks),
            Layer.filled(levels),
            Layer.of_windows(own, bits=2),
        ]
        readers = cells, present, headings if turns else None
        few = [layers[0], layers[3], *layers[6:8]]  # these fit in one word, or come from strips
        return view.read(layers, *readers, np.float32), view.read(few, *readers)

    def expected(agent):
        where = view, cells[agent], headings[agent]
        by_team = [highest(cells, levels.clip(0, 255) * (teams == t), shape) for t in range(3)]
        others = np.max([plane for t, plane in enumerate(by_team) if t != teams[agent]], axis=0)
        planes = [(walls, 1), (counts.clip(0, 31), 7), (depths, -1.5)]
        planes += [(highest(items, shown, shape), 0), (counts >> 4 & 1, 0), (counts >> 1 & 1, 0)]
        planes += [(by_team[teams[agent]], 0), (others, 0)]
        beside = cells[agent] + grid.MOVES[1:5][marks[agent] >> np.arange(4) & 1 == 1]
        return [
            *(window(*where, *plane, walls if hides else None) for plane in planes),
            marking(*where, goals[agent], clipped=True) * shown[agent],
            marking(*where, beside, clipped=False),
            np.full(view.shape, levels[agent]),
            own[agent],
        ]

    found, few = compiled(read)(walls, counts, depths, cells, present, headings)
    wanted = np.array([expected(agent) for agent in range(count)]) * present[:, None, None, None]
    np.testing.assert_array_equal(found, wanted.astype(np.float32), strict=True)
    np.testing.assert_array_equal(few, wanted[:, [0, 3, 8, 9]].astype(np.uint8), strict=True)


def test_ahead_is_up_and_a_wall_hides_what_is_behind_it():
    walls, apples = np.array([[0, 0, 1, 0], [0, 0, 0, 0]], bool), np.ones((2, 4), bool)
    layers = [Layer(walls, outside=1, opaque=True), Layer(apples)]
    seen = View(ahead=3, behind=0, sides=1).read(layers, [(0, 0)], [True], headings=[4])
    assert seen[0, 0].tolist() == [[0, 0, 0], [1, 1, 0], [1, 0, 0], [1, 0, 0]]
    assert seen[0, 1].tolist() == [[0, 0, 1], [0, 1, 1], [0, 1, 1], [0, 1, 1]]


def test_sight_is_mutual():
    walls = np.random.default_rng(0).random((7, 7)) < 0.25
    cells = np.argwhere(~walls)
    layers = [Layer(walls, opaque=True), Layer.of_agents(cells, np.arange(len(cells)) + 1, (7, 7))]
    seen = np.asarray(View(6).read(layers, cells, np.ones(len(cells), bool)))[:, 1]
    sees = (seen.reshape(len(cells), -1, 1) == np.arange(len(cells)) + 1).any(axis=1)
    assert (sees == sees.T).all()
    assert not sees.all()


def test_a_number_that_does_not_fit_becomes_the_nearest():
    assert View(sides=1, ahead=0, behind=0).read(
        [Layer(np.array([[-5, 7, 300]]))], [(0, 1)], [True]
    ).ravel().tolist() == [0, 7, 255]


def test_a_table_serves_a_view_of_a_shorter_reach():
    plane = np.eye(3, dtype=bool)
    wide, plain = Layer(grid.WindowTable.create(plane, 4, True)), Layer(plane, outside=1)
    seen = View(1).read([wide, plain], [(0, 1)], [True])
    assert seen[0, 0].tolist() == seen[0, 1].tolist() == [[1, 1, 1], [1, 0, 0], [0, 1, 0]]


PLANE = np.zeros((3, 4), bool)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda: [], "at least one"),
        (lambda: [PLANE], "layer 0 is no grid.Layer"),
        (lambda: [Layer(PLANE), Layer(PLANE.T)], r"\(3, 4\) for layer 0 and \(4, 3\) for layer 1"),
        (lambda: [Layer(PLANE[0])], r"an array \[H, W\]"),
        (lambda: [Layer(PLANE * 1.0)], "holds floats"),
        (lambda: [Layer(PLANE * 1, bits=9)], "9 bits do not fit in dtype=uint8"),
        (lambda: [Layer(PLANE * 1, bits=0)], "bits must be at least 1"),
        (lambda: [Layer(PLANE, outside=2)], "outside must be a whole number from 0 to 1"),
        (lambda: [Layer(grid.WindowTable.create(PLANE, 1))], "prepared for a reach of 1"),
        (lambda: [Layer(grid.WindowTable.create(PLANE, 2), outside=1)], "its own value"),
        (lambda: [Layer.filled(np.ones(2, bool))], "layer 0 must have one entry for each of the 1"),
        (lambda: [Layer.of_windows(np.ones((1, 3, 3), bool))], r"whose view is \(5, 5\)"),
    ],
)
def test_what_would_be_shown_wrongly_is_refused(layers, message):
    with pytest.raises(ValueError, match=message):
        jax.eval_shape(lambda: View(2).read(layers(), [(0, 0)], [True]))


def test_a_view_needs_every_extent():
    assert View(3, behind=0).shape == (4, 7)
    with pytest.raises(ValueError, match="a radius, or else a value for sides"):
        View(ahead=1, behind=1)


def test_a_plane_with_a_margin_shows_a_torus():
    torus = Layer.with_margin(np.pad(np.arange(6).reshape(2, 3), 2, "wrap"), 2, bits=2)
    seen = View(1).read([torus], [(0, 0)], [True])
    assert seen[0, 0].tolist() == [[3, 3, 3], [2, 0, 1], [3, 3, 3]]


def test_wide_integers_saturate_and_preparing_changes_nothing():
    view, wide = View(ahead=0, behind=0, sides=1), np.array([[5, 2**32 + 1]])
    layers = [Layer(wide, bits=32), Layer(wide, bits=8), Layer(wide > 5, outside=3, bits=2)]
    for given in layers, list(map(view.prepare, layers)):
        seen = view.read(given, [(0, 0)], [True], dtype=np.uint32)[0, :, 0]
        assert seen.tolist() == [[0, 5, 2**32 - 1], [0, 5, 255], [3, 0, 1]]


@pytest.mark.parametrize(("cell", "heading"), [((5, 1), 1), ((1, 1), 0)])
def test_a_reader_off_the_map_or_with_no_heading_sees_no_other_world(cell, heading):
    def read(plane, cells):
        return View(1).read([Layer(plane)], cells, [True], [heading])

    planes, cells = np.full((2, 3, 3), 7, np.uint8), np.array([[cell]] * 2)
    assert not jax.jit(jax.vmap(read))(planes, cells).any()
    with pytest.raises(ValueError, match="agent 0 is present, but off the map or with no heading"):
        read(planes[0], cells[0])
