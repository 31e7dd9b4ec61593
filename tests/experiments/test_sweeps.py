"""A sweep's numbers of agents, its times and its plot."""

import math
import shutil
import time
from pathlib import Path

import pytest
from PIL import Image

import jaxsim
from jaxsim.experiments.sweep.plot import draw, sweep_panels
from jaxsim.formats.sweep_results import COLUMNS

STORED = Path(__file__).parents[1] / "stored/v1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(agents, policies, maps=("a", "b-1", "b-2", "c[1]")):
    for name in maps:
        Path(f"{name}.map").write_text("type octile\nheight 3\nwidth 3\nmap\n" + "...\n" * 3)
        lines = (f"0 {name}.map 3 3 0 {row} 2 {row} 2\n" for row in range(3))
        Path(f"{name}.scen").write_text("version 1\n" + "".join(lines))
    keys = f'maps = ["*.map"]\nscens = ["{{map}}.scen"]\nmax_iterations = 5\n{agents}'
    Path("sweep.toml").write_text(f"version = 1\n[sweep]\n{keys}")
    return jaxsim.sweep("sweep.toml", policies)


def straight(scenario, time_limit):
    return [[(row, col) for col in range(3)] for row, _ in scenario.starts]


def test_each_map_may_have_its_own_numbers_of_agents():
    table = '[sweep.agents]\n"b-2.map" = [3]\n"b-*" = [2, 1, 2]\n"c[1]" = [2]\n'
    rows = sweep(table + '"*" = [1]', jaxsim.planner(straight))
    found = [(Path(row["map"]).stem, row["agents"], row["sum_of_costs"]) for row in rows]
    assert found == [("a", 1, 2), ("b-1", 2, 4), ("b-1", 1, 2), ("b-2", 3, 6), ("c[1]", 2, 4)]
    with pytest.raises(ValueError, match="line 6: agents has no numbers for a.map"):
        sweep(table, "solve")


def test_a_row_has_the_cpu_seconds_and_the_time_of_the_first_plan():
    def busy(scenario, time_limit):
        started = time.process_time()
        while time.process_time() - started < 0.02:
            pass
        return straight(scenario, time_limit)

    ours, theirs = sweep("agents = [2]", {"ours": "solve", "theirs": jaxsim.planner(busy)}, "a")
    assert 0 <= ours["first_plan_seconds"] <= ours["seconds"]
    assert ours["cpu_seconds"] >= 0
    assert (theirs["cpu_seconds"] >= 0.02, theirs["first_plan_seconds"]) == (True, None)


def test_a_stored_file_gains_the_times_with_its_next_row():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    Path("sweep.csv").touch()
    old = jaxsim.sweep("job.toml", out="sweep.csv")
    kept = [row for row in old if row["policy"] != "solve"]  # it now plans for agents that vanish
    assert {(row["cpu_seconds"], row["first_plan_seconds"]) for row in kept} == {(None, None)}
    new = jaxsim.sweep("job.toml", {"again": "solve"}, out="sweep.csv")
    assert None not in {row["cpu_seconds"] for row in new}
    assert jaxsim.sweep("job.toml", out="sweep.csv") == old


def row(scen, status="solved", agents=8, **cells):
    cells = {"map": "$a$.map", "policy": "$solve_", "lower_bound": 10} | cells
    cells |= {"scen": scen, "status": status, "agents": agents}
    return dict.fromkeys(COLUMNS, "") | {name: str(cell) for name, cell in cells.items()}


def test_the_plot_has_success_cost_and_time_with_intervals_over_the_scenarios():
    rows = [
        row("a", agents=16, sum_of_costs=10, seconds=0),
        *[row("a", sum_of_costs=cost, seconds=1, first_plan_seconds=0.5) for cost in (10, 30, 20)],
        row("b", sum_of_costs=40, seconds=100),
        row("c", "unsolved", sum_of_costs=999, seconds=999),
        row("d", "unsolved"),
        row("e", "error"),
    ]
    success, cost, seconds, errors = (
        [dict(line.points) for line in panel.lines] for panel in sweep_panels(rows)
    )
    assert list(success[0]) == [8, 16]
    assert success[0][8] == pytest.approx((0.5, 0.15, 0.85), abs=1e-3)
    assert cost[0] == {8: pytest.approx((3, 3 - 12.706, 3 + 12.706), 1e-3), 16: (1, None, None)}
    assert seconds[0][8].mean == pytest.approx(10)
    assert math.log10(seconds[0][8].high) == pytest.approx(1 + 12.706, 1e-3)
    assert seconds[1] == {8: pytest.approx((0.5,) * 3)}
    assert errors[0][8].mean == pytest.approx(0.2)


def test_a_crash_does_not_raise_the_share_solved():
    success, *_, errors = sweep_panels([row("a"), row("b", "crashed")])
    assert [dict(panel.lines[0].points)[8].mean for panel in (success, errors)] == [0.5, 0.5]


@pytest.mark.parametrize(("status", "width"), [("solved", 1020), ("played", 1000), ("error", 1360)])
def test_one_row_is_plotted(status, width):
    draw([row("a", status, seconds=1, throughput=2)], Path("plot.png"))
    assert Image.open("plot.png").width == width
