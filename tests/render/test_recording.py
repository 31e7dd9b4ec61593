import gzip
import json

import jax
import numpy as np
import pytest

import jaxsim
from jaxsim import Outcome
from jaxsim.formats import recording as recording_format
from jaxsim.render import Recording, record, replay_page, to_text
from jaxsim.render.size import most_bytes

from .scenes import scene, story

FIRST_LINE = b"jaxsim recording 4\n"


@pytest.fixture
def path(tmp_path):
    Recording(story(), title="Ünï").save(tmp_path / "story.rec")
    return tmp_path / "story.rec"


def assert_same_scenes(recording, scenes):
    for got, wanted in zip(recording, scenes, strict=True):
        jax.tree.map(np.testing.assert_array_equal, got, wanted)


def test_a_saved_recording_gives_back_its_scenes(tmp_path):
    rng = np.random.default_rng(0)
    scenes = [
        scene(
            rng.integers(0, (2, 600), (3, 2)),
            walls=np.full((2, 600), step >= 2),
            size=(2, 600),
            labels=rng.normal(size=3).astype(np.float32),
            teams=[0, 1, 1],
            team_names=("us", "them"),
            events=rng.integers(-1, 2, 3),
            event_names=("scored", "fouled"),
            label_name="speed",
            time=step,
            _moves=((0, 0), (1, -1)),
            items=np.zeros((0, 2), int),
            item_kinds=np.zeros(0, int),
        )
        for step in range(4)
    ]
    for source in (iter(scenes), jax.tree.map(lambda *xs: np.stack(xs), *scenes)):
        Recording(source, title="two\nlines").save(tmp_path / "a.rec")
        loaded = Recording.load(tmp_path / "a.rec")
        assert_same_scenes(loaded, scenes)
        assert loaded.title == "two\nlines"
        assert len(loaded._arrays["teams"]) == 1


def test_a_file_written_from_the_description_in_the_docs(tmp_path):
    arrays = {
        "walls": {"dtype": "|b1", "shape": [1, 1, 3]},
        "positions": {"dtype": "<i2", "shape": [2, 1, 2]},
        "present": {"dtype": "|b1", "shape": [1, 1]},
        "outcome": {"dtype": "|i1", "shape": [1, 1]},
    }
    header = {"title": "", "view_radius": 0, "team_names": [], "item_names": [], "arrays": arrays}
    data = bytes([0, 0, 1, *(0, 1, 0, 0), *(0, 255, 0, 0), 1, 0])
    stream = gzip.compress(json.dumps(header).encode() + b"\n" + data)
    (tmp_path / "a.rec").write_bytes(FIRST_LINE + stream)
    assert list(map(to_text, Recording.load(tmp_path / "a.rec"))) == [". A #", "A . #"]


def test_every_cut_is_noticed(path):
    whole = path.read_bytes()
    for length in {*range(1, len(whole))} - {len(FIRST_LINE) + 1}:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="story.rec: the recording is cut short"):
            Recording.load(path)


def test_no_damaged_byte_is_misread(path):
    whole = path.read_bytes()
    # gzip gives no meaning to the time and the system in its own header.
    for at in {*range(len(whole))} - {*range(len(FIRST_LINE) + 4, len(FIRST_LINE) + 10)}:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        with pytest.raises(ValueError, match="story.rec: "):
            Recording.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"[1,4,6]", b"[1,4,9000]", "W must be from 1 to 8,192"),
        (b"[5,2,2]", b"[5,3,2]", r"present must have shape \[3\]"),
        (b"[5,", b"[1000000000,", "the limit is 2 GiB"),
        (b"[5,2,2]", b"[0,2,2]", "frames"),
        (b"[1,4,6]", b"[1,6,4]", "off the map"),
        (b'"<f4"', b'"|O"', "unknown array"),
        (b'"view_radius":1', b'"view_radius":-1', "view_radius"),
        (b'"moves":[]', b'"moves":[[1]]', "moves"),
        (b"}\n", b"}\n\0", "goes on after its last array"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(path, old, new, message):
    content = gzip.decompress(path.read_bytes().removeprefix(FIRST_LINE))
    path.write_bytes(FIRST_LINE + gzip.compress(content.replace(old, new)))
    with pytest.raises(ValueError, match=message):
        Recording.load(path)


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    recording, page = Recording.load(path), path.with_suffix(".html")
    before = path.read_bytes()
    page.write_text("mine")
    monkeypatch.setattr(replay_page, "MAX_PAGE_BYTES", 10)
    with pytest.raises(ValueError, match="a page holds at most"):
        recording.export(page)
    recording.title = "long" * 2**18
    with pytest.raises(ValueError, match="title"):
        recording.save(path)
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {
        path: before,
        page: b"mine",
    }


def test_scenes_must_be_alike_and_fit_the_limit(monkeypatch):
    with pytest.raises(ValueError, match="at least one scene"):
        Recording([])
    with pytest.raises(ValueError, match="goals has another shape in scene 1"):
        Recording([scene(), scene(goals=[(0, 0), (1, 1)])])
    with pytest.raises(ValueError, match="event_names must be a tuple of names"):
        Recording(scene(event_names="tagged"))
    monkeypatch.setattr(recording_format, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="record fewer steps"):
        Recording(scene() for _ in range(10**9))


def test_record_plays_one_episode():
    hall = jaxsim.Scenario.create(size=(1, 3), starts=[(0, 0)], goals=[(0, 2)])
    padded = {"size": (2, 4), "num_agents": 2, "observation": "none", "view_radius": 0}
    env, params = jaxsim.make("Pathfinding-v0", scenarios=hall, **padded)
    recording = record(jax.random.key(0), env, lambda key, obs: np.full(2, 4), params)
    assert list(map(to_text, recording)) == ["A . a", ". A a", ". . A"]
    # The size that is checked before an episode is the size that it then has, but for padding,
    # and for `idle`, which could have changed.
    size = sum(array.nbytes for array in recording._arrays.values())
    assert most_bytes(env, params.replace(max_steps=2)) == size + (2 * 4 - 1 * 3) + 2 * 2


def test_an_episode_that_could_outgrow_the_limit_is_not_played():
    def policy(key, obs):
        pytest.fail("it began to play")

    env, params = jaxsim.make("Pathfinding-v0", size=1024, num_agents=262_144, max_steps=2000)
    with pytest.raises(ValueError, match="3.42 GiB of memory, and the limit is 2 GiB"):
        record(jax.random.key(0), env, policy, params)


def test_a_map_counts_in_every_frame_only_if_it_can_change():
    env, params = jaxsim.make("Pathfinding-v0", size=8, num_agents=1, layout="empty")

    class Crumbling(type(env)):
        def move(self, key, state, actions, params):
            return state.replace(walls=state.walls.at[0, 0].set(False))

    crumbling = Crumbling(size=8, num_agents=1, layout="empty")
    assert most_bytes(env, params) < 8 * 8 * params.max_steps < most_bytes(crumbling, params)


def test_a_plan_becomes_a_recording():
    plan = [[(0, 0)], [(0, 0)], [(0, 1)]]
    alone = Recording.from_plan([[0, 0, 0]], plan)
    assert list(map(to_text, alone)) == ["A a .", "A a .", ". A ."]
    assert [each.outcome[0] for each in alone] == [Outcome.WAITED, Outcome.WAITED, Outcome.MOVED]
    hall = jaxsim.Scenario.create(size=(1, 3), starts=[(0, 0)], goals=[(0, 2)])
    assert to_text(Recording.from_plan(hall, plan)[-1]) == ". A a"
