import jax
import numpy as np
import pytest
from PIL import Image, ImageSequence

import jaxsim
from jaxsim import Outcome
from jaxsim.render import Recording, to_rgb, to_text

from .scenes import BLUE, FLOOR, GREEN, INK, ORANGE, RED, WALL, cells_of, middles, scene, story


def test_a_picture_has_the_worlds_aspect_and_its_agents():
    picture = to_rgb(scene())
    assert (picture.shape, picture.dtype) == ((4 * 48, 6 * 48, 3), np.uint8)
    found = [cells_of(colour, picture) for colour in (BLUE, ORANGE, WALL)]
    assert found == [[[0, 0]], [[3, 5]], [[1, 2]]]
    assert len(cells_of(FLOOR, picture)) == 21


def test_text_shows_every_kind_of_thing():
    world = scene(
        [(0, 0), (1, 1), (2, 2), (2, 2), (3, 0)],
        present=[1, 1, 1, 1, 0],
        outcome=[0, Outcome.WALL, 0, 0, 0],
        labels=[7, 1, 1, 1, 1],
        goals=[(0, 5), (1, 5), (2, 5), (2, 2), (3, 1)],
        items=[(3, 2), (3, 3), (3, 4), (3, 5), (0, 3)],
        item_kinds=[0, 1, 2, 3, -1],
        item_labels=[3, 10, 0.5, np.nan, 1],
    )
    assert to_text(world).split("\n") == [
        "A7. . . . a",
        ". B!# . . b",
        ". . C+. . c",
        ". . *3= % ^",
    ]


@pytest.mark.parametrize("cell_size", [12, 16, 48])
def test_each_thing_looks_different(cell_size):
    agent, nobody = {"positions": [(0, 0)]}, {"positions": [(3, 0)]}
    ways = [
        nobody,
        agent,
        agent | {"outcome": [Outcome.AGENT]},
        agent | {"goals": [(0, 0)]},
        nobody | {"goals": [(0, 0)]},
        {"positions": [(0, 0), (0, 0)]},
        *(agent | {"labels": [label]} for label in (0, 1, -0.5)),
        *(nobody | {"items": [(0, 0)], "item_kinds": [kind]} for kind in range(4)),
        nobody | {"items": [(0, 0)], "item_labels": [1]},
    ]
    corners = [to_rgb(scene(**way), cell_size=cell_size)[:cell_size, :cell_size] for way in ways]
    assert len({corner.tobytes() for corner in corners}) == len(ways)


def test_small_cells_show_states_unless_there_are_teams():
    fields = {
        "positions": [(0, 0), (0, 1), (0, 2), (0, 3)],
        "goals": [(3, 0), (3, 1), (0, 2), (3, 3)],
        "outcome": [0, 1, 0, Outcome.BOUNDARY],
    }
    assert np.array_equal(to_rgb(scene(**fields), cell_size=1)[0, :4], [BLUE, BLUE, GREEN, RED])
    teams = to_rgb(scene(**fields, teams=[1, 0, 1, 1]), cell_size=1)
    assert np.array_equal(teams[0, :4], [ORANGE, BLUE, ORANGE, INK])


def test_padding_and_hidden_things_are_not_drawn():
    hidden = scene([(0, 0), (-1, 99)], present=[1, 0], goals=[(0, 0), (1, 1)], size=(2, 3))
    assert to_text(hidden) == "A . .\n. . #"
    assert to_rgb(hidden, cell_size=2).shape == (4, 6, 3)


def test_a_large_map_has_no_overflow():
    world = scene([(299, 298)], walls=np.zeros((300, 300), bool), size=(300, 300))
    assert cells_of(BLUE, to_rgb(world), height=300) == [[299, 298]]


@pytest.mark.parametrize(
    ("world", "message"),
    [
        (scene([(0, 0), (4, 0)]), r"positions\[1\] is \(4, 0\), off the map, which is 4 high"),
        (scene([(0, 0), (2**16, 0)]), "off the map"),
        (scene(size=(2, 2)), "off the map, which is 2 high"),
        (scene(goals=[(0, 0)]), r"goals must have shape \[2, 2\]"),
        (scene([(0.5, 0)]), "positions must be integers"),
        (scene(teams=[0, -1]), r"teams\[1\] is -1"),
        (scene(events=[-1, 128]), r"events\[1\] is 128"),
        (scene(item_labels=[1]), "it has no items"),
        (jax.tree.map(lambda x: np.stack([x, x]), scene()), "one world"),
        ({}, "expected a Scene"),
    ],
)
def test_bad_scenes_are_named(world, message):
    with pytest.raises(ValueError, match=message):
        to_rgb(world)


def test_a_picture_too_large_is_refused():
    wide = scene([(0, 0)], walls=np.zeros((1, 8192), bool), size=(1, 8192))
    with pytest.raises(ValueError, match="at most 2, got 3"):
        to_rgb(wide, cell_size=3)


def test_a_gif_shows_every_step(tmp_path):
    scenes = story()
    scenes[-1] = scenes[-1].replace(walls=np.eye(4, 6, dtype=bool))
    Recording(scenes).export(tmp_path / "story.gif", cell_size=16, fps=4)
    with Image.open(tmp_path / "story.gif") as gif:
        assert gif.info["loop"] == 0
        frames = [
            (np.asarray(frame.convert("RGB")), frame.info["duration"])
            for frame in ImageSequence.Iterator(gif)
        ]
    assert [duration for _, duration in frames] == [250] * 4 + [1250]
    for (frame, _), world in zip(frames, scenes, strict=True):
        exact = to_rgb(world, cell_size=16)
        assert np.abs(frame.astype(int) - exact).max() < 64  # only edges are rounded
        assert np.array_equal(middles(frame)[:3], middles(exact)[:3])


def test_the_tasks_describe_themselves_under_vmap():
    landmarks = {
        "landmarks": [(0, 1), (0, 2)],
        "landmark_rewards": [3, -1],
        "landmark_kinds": ["marker", "terminal"],
    }
    for task, own, text in (
        ("Pathfinding-v0", {"goals": [(0, 3)]}, "A . . a"),
        ("Landmarks-v0", landmarks, "A *3% ."),
    ):
        world = jaxsim.Scenario.create(size=(1, 4), starts=[(0, 0)], **own)
        env, params = jaxsim.make(task, scenarios=world, observation="none", view_radius=0)
        first = jax.vmap(lambda key, e=env, p=params: e.scene(e.reset(key, p)[0]))
        scenes = jax.jit(first)(jax.random.split(jax.random.key(0), 2))
        assert to_text(jax.tree.map(lambda x: x[1], jax.device_get(scenes))) == text
