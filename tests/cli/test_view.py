import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxsim.render import Recording, to_rgb, to_text

from ..render.scenes import story

HALL = "--map", "hall.map"


@pytest.fixture(autouse=True)
def files(command):
    Recording(story()).save("story.rec")
    whole = Path("story.rec").read_bytes()
    Path("cut.rec").write_bytes(whole[:-20])
    Path("newer.rec").write_bytes(re.sub(rb" \d+\n", b" 99\n", whole, count=1))
    Path("link.png").symlink_to("story.rec")
    texts = {
        "empty.rec": "",
        "hall.map": "type octile\nheight 2\nwidth 5\nmap\n.....\n....@\n",
        "hall.scen": "version 1\n0 hall.map 5 2 0 0 4 0 4\n0 hall.map 5 2 0 1 2 1 2",
        "job.toml": 'version = 1\n[env]\nmap = "hall.map"\nobservation = "none"',
        "crowd.toml": "version = 1\n[env]\nsize = 1024\nnum_agents = 262_144",
        "plan.txt": "0:(0,0),\n1:(1,0),\n",
        "off.txt": "0:(0,0),\n1:(0,2),\n",
        "other.txt": "0:(1,0),\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text)


def test_a_recording_becomes_each_kind_of_file(command):
    for flags in (
        "a.png --step -1",
        "b.PNG --heat-map",
        "c.png --heat-map --rates --steps 2 -1",
        "a.gif --cell-size 8",
        "a.html --title=<i>",
    ):
        assert command("view", "story.rec", "--out", *flags.split()) == (0, "", "")
    assert np.array_equal(Image.open("a.png"), to_rgb(story()[-1]))
    assert Image.open("b.PNG").width > 2 * Image.open("a.png").width
    Recording(story()).export("d.png", heat_map=True, rates=True, steps=(2, 4))
    assert np.array_equal(Image.open("c.png"), Image.open("d.png"))
    with Image.open("a.gif") as gif:
        assert (gif.size, gif.n_frames) == ((48, 32), 5)
    assert "<h1>&lt;i&gt;</h1>" in Path("a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("flags", "goal"), [((), (0, 1)), (("--scen", "hall.scen"), (0, 4))])
def test_a_plan_is_shown_on_its_map(command, flags, goal):
    assert command("view", "plan.txt", *HALL, *flags, "--out", "a.png")[0] == 0
    wanted = Recording.from_plan(np.arange(10).reshape(2, 5) == 9, [[(0, 0)], [goal]])
    assert np.array_equal(Image.open("a.png"), to_rgb(wanted[0]))


def test_run_records_world_0_and_changes_no_result(command):
    job = "run", "job.toml", "--scen", "hall.scen", "--worlds", 6, "--steps", 300, "--json"
    plain, recorded = (json.loads(command(*job, *more)[1]) for more in ((), ("--record", "a.rec")))
    assert plain["metrics"] == recorded["metrics"]
    assert (recorded["devices"], recorded["setup_seconds"] > 0) == (3, True)
    recording = Recording.load("a.rec")
    assert recording.title == "Pathfinding-v0, policy random, seed 0"
    assert to_text(recording[0]) == "A . . . a\nB . b . #"
    positions = np.array([scene.positions for scene in recording])
    assert np.abs(np.diff(positions, axis=0)).sum(axis=-1).max() == 1
    # It stops with its own episode, not with the batch's longest.
    ended = (positions == recording[0].goals).all(axis=(1, 2)) | (np.arange(len(recording)) == 300)
    assert np.flatnonzero(ended).tolist() == [len(recording) - 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("view cut.rec --out a.gif", "cut.rec: the recording is cut short"),
        ("view empty.rec --out a.gif", "empty.rec: the file is empty"),
        ("view newer.rec --out a.gif", "has version 99, and this jaxsim reads versions 1 to"),
        ("view absent.rec --out a.gif", "absent.rec: cannot be read"),
        ("view plan.txt --out a.gif", "not a jaxsim recording. If it is a plan, give its map"),
        ("view story.rec --map hall.map --out a.gif", "holds its own map"),
        ("view off.txt --map hall.map --out a.gif", "off.txt: at time 1, agent 0 is on (2, 0)"),
        ("view other.txt --map hall.map --scen hall.scen --out a.gif", "for another scenario"),
        ("view story.rec --out a.jpg", "a.jpg: the name must end in .html, .gif or .png"),
        ("view story.rec --out link.png", "would overwrite the input story.rec"),
        ("view story.rec --out absent/a.png", "cannot be written"),
        ("view story.rec --out a.png --step 5", "step must be at most 4"),
        ("view story.rec --out a.gif --heat-map", "heat map option does not apply to .gif"),
        ("view story.rec --out a.png --heat-map --step 1", "takes no step"),
        ("view story.rec --out a.png --rates --step 0", "takes no step"),
        ("view story.rec --out a.html --rates", "rates option does not apply to .html"),
        ("view story.rec --out a.gif --steps 1 2", "steps option does not apply to .gif"),
        ("view story.rec --out a.png --steps 1 2", "needs the heat map option or the rates"),
        ("view story.rec --out a.png --rates --steps 1 5", "steps must be at most 4"),
        ("view story.rec --out a.png --rates --steps -1 2", "4, comes after the last, 2"),
        ("view story.rec --out a.png --rates --cell-size 8", "takes no cell size"),
        ("view story.rec --out a.gif --fps 0", "fps must be at least"),
        ("view story.rec --out a.gif --cell-size 0", "cell size must be at least 1"),
        ("run --record a.gif", "a recording is no picture"),
        ("run --record absent/a.rec", "cannot be written"),
        ("run job.toml --agents 2 --record hall.map", "would overwrite the input"),
        ("run --steps 1000000000 --record story.rec", "the limit is 2 GiB"),
        ("run crowd.toml --steps 2000 --record story.rec", "would take 3.42 GiB"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(command, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = command(*line.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
