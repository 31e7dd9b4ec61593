"""Orders that are released at their times, and the kiva warehouse's instances."""

import json
import os
import tomllib
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import Batch, Scenario, rollout
from tests.cli.conftest import command  # noqa: F401
from tests.helpers import RIGHT, WAIT, key, pick, play

from .delivery_reference import LoggedDepot
from .test_delivery import FREE, YARD, cells, hall

HEADER = "time,pickup_row,pickup_col,dropoff_row,dropoff_col\n"
KIVA = "3,5\n4\n2\n9\ne.r.e\n.@@@w\ne.r.e\n"
TASKS = "5\n0\t0\t3\t0\t0\n0\t1\t2\t0\t0\n0\t2\t1\t0\t0\n2\t7\t0\t0\t0\n30\t1\t1\t0\t0\n"


def keep(state, ts):
    return state.positions, state.orders.numbers, state.assigned, state.outside.queued, ts.metrics


def follow(depot, starts, env, params, steps):
    """Play PIBT, and compare every step with `depot` until the end. It gives the last metrics."""
    batch = Batch(env, 1, autoreset="off")
    last, kept = rollout(key(), batch, "pibt", params, steps, keep)
    positions, numbers, assigned, queued, metrics = pick(kept, (slice(None), 0))
    depot.dispatch(before := starts)
    for step in range(int(last.time[0])):
        assert len(depot.delivered) < len(depot.log)
        depot.step(now := cells(positions[step]))
        moves = set(zip(before, before := now, strict=True))
        assert all(depot.distances(start)[end] <= 1 for start, end in moves)
        assert len(set(now)) == len(now)
        assert not any((end, start) in moves for start, end in moves if start != end)
        served = np.where(assigned[step] < 0, -1, numbers[step][assigned[step]])
        assert served.tolist() == [order.number if order else -1 for order in depot.orders]
        assert queued[step] == len(depot.queued())
    expected = depot.metrics()
    assert {name: metrics[name][-1] for name in expected} == pytest.approx(expected, nan_ok=True)
    assert last.terminated.all() == (not expected["unfinished"])
    return expected


def test_a_log_agrees_with_its_twin_whether_it_is_finished_or_cut_short():
    rule, robots, pool = "first", 4, 3
    rng = np.random.default_rng(robots)
    listed = [[FREE[i] for i in rng.integers(len(FREE), size=n % 3 + 1)] for n in range(24)]
    times = rng.choice([0, 1, 9, 10, 40, 300], 24).tolist()
    world = Scenario.create(walls=YARD, starts=rng.permutation(FREE)[:robots])
    options = {"assign": rule, "pool": pool, "turning": False, "observation": "none"}
    env, params = jaxsim.make(
        "Delivery-v0", scenarios=world, orders=listed, order_times=times, **options
    )
    whole, cut = (
        follow(
            LoggedDepot(YARD, listed, times, pool, robots, rule),
            cells(world.starts),
            env,
            each,
            500,
        )
        for each in (params, params.replace(max_steps=20))
    )
    assert (whole["makespan"] > 300, whole["unfinished"], cut["unfinished"] > 0) == (True, 0, True)


def follow_kiva(map_path, task_path, steps):
    """The twin reads the files itself."""
    rows = map_path.read_text().split()[4:]
    marked = {
        mark: [
            (r, c) for r, row in enumerate(rows) for c, letter in enumerate(row) if letter == mark
        ]
        for mark in "er"
    }
    tasks = [list(map(int, line.split())) for line in task_path.read_text().splitlines()[1:]]
    listed = [[marked["e"][stop % len(marked["e"])] for stop in task[1:3]] for task in tasks]
    walls, times = [row.replace("@", "#") for row in rows], [task[0] for task in tasks]
    depot = LoggedDepot(walls, listed, times, len(tasks), len(marked["r"]), "nearest")
    env, params = jaxsim.load_env(map_path, orders=task_path, observation="none")
    assert (env.num_actions, env.num_agents) == (5, len(marked["r"]))
    assert follow(depot, marked["r"], env, params, steps)["unfinished"] == 0


def test_a_kiva_instance_agrees_with_its_twin(tmp_path):
    (floor := tmp_path / "kiva.map").write_text(KIVA)
    (tasks := tmp_path / "few.task").write_text(TASKS)
    follow_kiva(floor, tasks, 60)
    env, params = jaxsim.load_env(floor, orders=tasks, num_agents=1, turning=True, pool=2)
    assert (env.turning, env.pool, params.scenarios.starts.tolist()) == (True, 2, [[[0, 2]]])
    with pytest.raises(ValueError, match="kiva.map: num_agents must be at most 2"):
        jaxsim.load_env(floor, orders=tasks, num_agents=3)


@pytest.mark.skipif("JAXSIM_MAPD" not in os.environ, reason="JAXSIM_MAPD is not set")
def test_the_published_kiva_instances_agree_with_their_twin():
    """Each map is a compilation, so only the pattern JAXSIM_MAPD_MAPS brings in more than one."""
    folder = Path(os.environ["JAXSIM_MAPD"])
    maps = sorted(folder.glob(os.environ.get("JAXSIM_MAPD_MAPS", "kiva-10-*.map")))
    instances = [(floor, tasks) for floor in maps for tasks in folder.glob("*.task")]
    assert instances
    for floor, tasks in instances:
        follow_kiva(floor, tasks, 2700)


def test_the_queue_outside_the_pool_is_shown_and_its_wait_counts():
    orders = [[(0, 3)], [(0, 1)], [(0, 2)]]
    env, params = hall([(0, 0)], orders, order_times=[1, 0, 0], pool=1)
    history = play(env, params, [RIGHT], [RIGHT], [RIGHT], [WAIT])
    scenes = [env.scene(state) for state, _ in history]
    assert scenes[0].count_names[2] == "orders queued outside the pool"
    assert [int(scene.counts[2]) for scene in scenes] == [1, 1, 0, 0, 0]
    assert [bool(ts.terminated[0]) for _, ts in history] == [False] * 3 + [True] * 2
    metrics = env.metrics(history[-1][0])
    assert (metrics["makespan"], metrics["wait"]) == (3, pytest.approx((1 + 2 + 2) / 3))
    assert "makespan" not in env.metrics(env.reset(key(), params.replace(order_times=None))[0])


def test_the_default_time_limit_follows_the_log_and_a_given_one_stays():
    there_and_back = [[(0, 0), (0, 4)]] * 100
    _, params = hall([(0, 0)], there_and_back, order_times=[0] * 100)
    assert params.max_steps > 100 * 8
    later = {"order_times": [5000] * 100}
    assert params.replace(**later).max_steps == params.max_steps + 5000
    assert params.replace(delay_probability=0.5).max_steps > 100 * 16
    assert params.replace(order_times=None).max_steps == 256
    assert params.replace(order_times=None).replace(**later).max_steps > 5000
    _, short = hall([(0, 0)], there_and_back, order_times=[0] * 100, max_steps=256)
    assert short.replace(**later).max_steps == 256
    assert short.replace(max_steps=None).max_steps == params.max_steps
    shifted = jax.vmap(lambda by: params.replace(order_times=params.order_times + by))
    assert shifted(jnp.arange(2))._timetable.times[:, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order_times": [0]}, "a number for each of the 2 orders"),
        ({"order_times": ["0", "1"]}, "a number for each of the 2 orders"),
        ({"order_times": [0, -1]}, "order 1 has -1"),
        ({"order_times": [0.5, 1]}, "order 0 has 0.5"),
        ({"order_times": [0, np.nan]}, "order 1 has nan"),
        ({"order_times": [0, 2**32 + 1]}, "does not fit in 32 bits"),
        ({"order_times": np.zeros(2, "datetime64[s]")}, "must hold numbers"),
        ({"order_times": [1714550460, 1714550400]}, "order 1 has the time 1714550400, after over"),
        ({"orders": ["monday.csv", "tuesday.csv"]}, "only one file"),
        ({"orders": None}, "order_times needs orders"),
        ({"arrival_rate": 0.5}, "leave out arrival_rate"),
        ({"max_steps": 0.5}, "max_steps must be a whole number"),
    ],
)
def test_bad_times(options, message):
    with pytest.raises(ValueError, match=message):
        hall([(0, 0)], **{"orders": [[(0, 1)], [(0, 2)]], "order_times": [0, 1]} | options)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,0,0,0,2", r"line 4: stop 1 of order 1, \(0, 2\), is on a wall"),
        ("0,1,0,0,0", r"line 4: .* off the map, whose cells are \(0, 0\) to \(0, 3\)"),
        ("0,0,3,0,0", r"line 4: .* out of reach of the stop \(0, 0\)"),
        ("20240501,0,0,0,1", "line 4: order 1 has the time 20240501, .* convert a date"),
    ],
)
def test_a_line_that_does_not_fit_the_floor_is_named(tmp_path, row, message):
    (log := tmp_path / "log.csv").write_text(f"{HEADER}0,0,0,0,1\n\n{row}\n")
    with pytest.raises(ValueError, match=f"log.csv, {message}"):
        hall([(0, 0)], log, ["..#."])


def test_a_loaded_log_brings_its_times(tmp_path):
    (path := tmp_path / "log.csv").write_text(f"{HEADER}7,0,1,0,2\n")
    _, params = hall([(0, 0)], log := jaxsim.load_orders(path))
    assert (params.orders.tolist(), params.order_times.tolist()) == ([[[0, 1], [0, 2]]], [7])
    assert hall([(0, 0)], log._replace(times=None, lines=None))[1].order_times is None
    with pytest.raises(ValueError, match="the log has times of its own"):
        params.replace(orders=log, order_times=[0])


def test_the_study_shows_its_whole_config():
    """A reader copies it, and it must then play the same as the sample."""
    root = Path(__file__).parents[2]
    shown = (root / "docs/warehouse.md").read_text().split("```toml\n")[1].split("```")[0]
    assert tomllib.loads(shown) == tomllib.loads((root / "configs/warehouse.toml").read_text())


def test_the_commands_play_a_log_and_know_when_it_was_edited(command, tmp_path):  # noqa: F811
    (folder := tmp_path / "study").mkdir()
    (log := folder / "log.csv").write_text(f"{HEADER}300,0,1,0,2\n")
    np.save(tmp_path / "same.npy", [[300, 0, 1, 0, 2]])
    (config := folder / "study.toml").write_text(
        'version = 1\n[env]\nid = "Delivery-v0"\nsize = [1, 3]\nlayout = "empty"\nnum_agents = 1\n'
        'turning = false\norders = "log.csv"\n[eval]\nepisodes = 1\npolicies = ["greedy"]\n'
    )

    def evaluated(*flags):
        return json.loads(command("eval", config, "--json", *flags)[1])["results"][0]

    first = evaluated()
    assert first["metrics"]["makespan"]["mean"] == 302
    assert evaluated("--orders", "same.npy") == first
    log.write_text(f"{HEADER}301,0,1,0,2\n")
    assert evaluated()["inputs"] != first["inputs"]
    flags = "--json", "--policy=greedy", "--worlds=1", "--steps=9"
    cut = json.loads(command("run", config, *flags)[1])["metrics"]
    assert (cut["makespan"], cut["wait"], cut["unfinished"]) == (None, None, 1)
    for output in ("eval", "--out"), ("run", "--record"):
        status, _, error = command(output[0], config, output[1], log)
        assert (status, "input" in error) == (2, True)
    with pytest.raises(ValueError, match="has times of its own"):
        jaxsim.load_env(config, order_times=[0])


@pytest.mark.parametrize(
    ("options", "is_played"),
    [
        ({"orders": [[(0, 0)]], "order_times": [1], "turning": False, "assign": "first"}, True),
        ({"arrival_rate": 0.5, "pool": 40, "num_agents": 20, "observation": "guided"}, False),
    ],
)
def test_it_runs_under_x64_with_no_warning(options, is_played):
    """Types and warnings are settled in tracing, so the larger program need not be compiled."""
    small = {"size": 5, "layout": "empty", "num_agents": 1, "observation": "vector"}
    with jax.enable_x64(), warnings.catch_warnings(action="error"):
        env, params = jaxsim.make("Delivery-v0", **small | options)

        def episode():
            batch, policy = Batch(env, 1, autoreset="off"), "greedy" if is_played else "pibt"
            return rollout(key(), batch, policy, params, 12, lambda _, ts: ts.metrics)

        state, metrics = episode() if is_played else jax.eval_shape(episode)
    assert max(leaf.dtype.itemsize for leaf in jax.tree.leaves((state, params))) == 4
    assert not is_played or metrics["unfinished"][-1] == 0
