import os
from pathlib import Path

import numpy as np
import pytest

from jaxsim import load_map, load_queries, load_scenario
from tests.helpers import assert_same

MAP = "type octile\nheight 2\nwidth 5\nmap\n.G@OT\nSEW..\n"
SCEN = "version 1\n0\ttiny.map\t5\t2\t4\t1\t3\t1\t1\n0\ttiny.map\t5\t2\t0\t0\t1\t1\t1.41421356\n"


@pytest.fixture
def load(tmp_path):
    def load(map_text=MAP, scen_text=SCEN, **options):
        (tmp_path / "tiny.map").write_bytes(map_text.encode())
        (tmp_path / "tiny.scen").write_bytes(scen_text.encode())
        return load_scenario(tmp_path / "tiny.map", tmp_path / "tiny.scen", **options)

    return load


def test_x_is_the_column(load, tmp_path):
    scenario = load()
    assert scenario.walls.tolist() == [[0, 0, 1, 1, 1], [0, 0, 1, 0, 0]]
    assert (scenario.starts.tolist(), scenario.goals.tolist()) == (
        [[1, 4], [0, 0]],
        [[1, 3], [1, 1]],
    )
    assert load(num_agents=1).starts.tolist() == [[1, 4]]
    starts, goals, lengths = load_queries(tmp_path / "tiny.scen")
    assert_same((starts, goals), (np.asarray(scenario.starts), np.asarray(scenario.goals)))
    assert lengths.tolist() == [1, 1.41421356]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\n", " \t\n"),
        lambda text: text + "\n \n",
        lambda text: text.rstrip(),
        lambda text: text.replace("height", "HEIGHT").replace("version", "Version"),
        lambda text: text.replace("height 2\nwidth 5", "width 5\nheight 2"),
        lambda text: text.replace("version 1", "version 1.0"),
        lambda text: text.replace("\t5\t2\t4\t", "\t5.0\t2.0\t4.000e+00\t"),
        lambda text: text.replace("tiny.map", r"C:\My Maps\tiny.map"),
        lambda text: text.replace("tiny.map", "/home/maps/renamed.map"),
    ],
)
def test_files_as_people_save_them(load, resave):
    assert_same(load(resave(MAP), resave(SCEN)), load())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("SEW..", "SEW.", r"tiny.map, line 6: the row has 4 letters but the width is 5"),
        ("SEW..", "SE?..", r"tiny.map, line 6: unknown letter '\?' at x=2"),
        ("SEW..\n", "", "tiny.map, line 5: the map has 1 rows but its height is 2"),
        ("SEW..", "SEW..\n.....", "tiny.map, line 7: the map has 3 rows"),
        ("height 2", "height 99999", "tiny.map, line 2: height must be .* 8,192"),
        ("width 5\n", "", "tiny.map, line 3: the header gives no width"),
        ("\nmap\n", "\n", "tiny.map, line 4: expected 'type'"),
        (MAP, "", "tiny.map, line 1: the file ends"),
        ("\t4\t1\t3", "\t4\t0\t3", r"tiny.scen, line 2: the start x=4, y=0.*\(0, 4\).* on a wall"),
        ("\t1\t1\t1.4", "\t2\t1\t1.4", "tiny.scen, line 3: the goal .* on a wall"),
        ("\t4\t1\t3", "\t5\t1\t3", "tiny.scen, line 2: the start .* off the map"),
        ("\t0\t0\t", "\t4\t1\t", "tiny.scen, line 3: the start .* repeats line 2"),
        ("\t5\t2\t0", "\t6\t2\t0", "tiny.scen, line 3: the scenario is for another map"),
        ("\t1.41421356", "", "tiny.scen, line 3: expected 9 fields"),
        ("\t1.41421356", "\t1\t1", "tiny.scen, line 3: expected 9 fields"),
        ("\t0\t0\t", "\t0.5\t0\t", "tiny.scen, line 3: .* whole numbers"),
        ("version 1", "version 2", "tiny.scen, line 1: expected 'version 1'"),
        (SCEN, "version 1", "tiny.scen, line 1: the file lists no agents"),
    ],
)
def test_faults_are_named_by_file_line_and_cause(load, old, new, message):
    with pytest.raises(ValueError, match=message):
        load(MAP.replace(old, new), SCEN.replace(old, new))


def test_too_many_agents(load):
    with pytest.raises(ValueError, match="3 agents were asked for, but the file ends after 2"):
        load(num_agents=3)


def test_a_scenario_for_the_map_next_door(load, tmp_path):
    (tmp_path / "other.map").write_text(MAP.replace("@", "."))
    with pytest.raises(ValueError, match="line 2: the scenario is for another map: other.map"):
        load(scen_text=SCEN.replace("tiny", "other"))


def test_unreadable_files(tmp_path):
    with pytest.raises(ValueError, match="absent.map: cannot be read"):
        load_map(tmp_path / "absent.map")
    (tmp_path / "wide.map").write_text(MAP, encoding="utf-16")
    with pytest.raises(ValueError, match="wide.map, line 1: .*UTF-8"):
        load_map(tmp_path / "wide.map")


@pytest.mark.skipif("JAXSIM_MOVINGAI" not in os.environ, reason="JAXSIM_MOVINGAI names no folder")
def test_a_folder_of_real_files_loads():
    folder = Path(os.environ["JAXSIM_MOVINGAI"])
    maps = {path.name: path for path in folder.rglob("*.map")}
    assert maps
    for path in maps.values():
        assert not load_map(path).all()
    for path in folder.rglob("*.scen"):
        starts, _, _ = load_queries(path)
        lines = path.read_text().strip().splitlines()[1:]
        assert len(starts) == len(lines)
        if not path.name.endswith(".map.scen"):  # those are single-agent queries
            scenario = load_scenario(maps[Path(lines[0].split()[1]).name], path)
            np.testing.assert_array_equal(scenario.starts, starts)


def test_a_scenario_whose_sizes_are_zero_takes_the_maps(tmp_path):
    files = tmp_path / "hall.map", tmp_path / "hall.scen"
    files[0].write_text("type octile\nheight 1\nwidth 3\nmap\n...\n")
    files[1].write_text("version 1\n0\thall.map\t0\t0\t0\t0\t2\t0\t2\n")
    assert load_scenario(*files).goals.tolist() == [[0, 2]]
    files[1].write_text("version 1\n0\thall.map\t0\t0\t0\t0\t3\t0\t3\n")
    with pytest.raises(ValueError, match="line 2: the goal x=3, y=0.* off"):
        load_scenario(*files)
