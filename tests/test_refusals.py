"""What a part cannot serve is refused, and never dropped or played wrongly."""

import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxsim.envs.pathfinding import Pathfinding
from PIL import Image

import jaxsim
from jaxsim import Scenario, grid
from jaxsim.league.problem import read_problem
from jaxsim.league.reading import result_on_map
from jaxsim.policies import program_planner
from jaxsim.runtime.callbacks import call_host
from jaxsim.scenarios.layouts import _CONNECTED, least_room
from jaxsim.testing import check_env
from tests.helpers import draws, pathfinding
from tests.league.problems import write_problem, write_result


def make(task, **options):
    jaxsim.register("Mine-v0", task)
    return jaxsim.make("Mine-v0", **options)


def test_weights_stay_until_their_scenarios_change():
    two = [Scenario.create(size=2, starts=[cell], goals=[(1, 1)]) for cell in [(0, 0), (0, 1)]]
    _, params = jaxsim.make("Pathfinding-v0", scenarios=two, scenario_weights=[1, 0])
    assert params.replace(walls=None).scenario_weights.tolist() == [1, 0]
    assert params.replace(scenarios=two).scenario_weights.tolist() == [1, 1]


@pytest.mark.parametrize("layout", ["maze", "rooms", "warehouse"])
def test_a_layout_says_how_many_fit(layout):
    seeds = np.random.default_rng(0).integers(2**32, size=(128, 2), dtype=np.uint32)
    walls = jax.jit(jax.vmap(lambda seed: _CONNECTED[layout](seed, (17, 12))))(seeds)
    room = least_room(layout, (17, 12), 0)
    assert room == (~np.asarray(walls)).sum(axis=(1, 2)).min()
    jaxsim.make("Pathfinding-v0", size=(17, 12), layout=layout, num_agents=room)
    with pytest.raises(ValueError, match=f"only {room} fit"):
        jaxsim.make("Pathfinding-v0", size=(17, 12), layout=layout, num_agents=room + 1)


def test_zones_on_generated_maps_hold_every_agent_or_are_refused():
    column = np.indices((8, 8))[1] == 0
    options = {"size": 8, "num_agents": 8, "start_cells": column, "observation": "none"}
    env, params = jaxsim.make("Pathfinding-v0", density=0.03, **options)
    assert draws(env, params, 64).used.all()
    with pytest.raises(ValueError, match="cannot place 8 agents"):
        params.replace(density=0.5)


def test_a_task_of_ones_own_reads_what_it_is_given():
    class Yard(jaxsim.Env):
        def draw(self, key, params):
            return Scenario.create(size=2, starts=[(0, 0)])

    with pytest.raises(ValueError, match="never reads params.walls"):
        make(Yard, walls=np.eye(2, k=1), num_agents=1)
    marked = Scenario.create(size=2, starts=[(0, 0)], landmarks=[(1, 1)])
    with pytest.raises(ValueError, match="never reads the scenarios' landmarks"):
        make(Yard, scenarios=marked)


def test_planners_refuse_other_rules_before_anything_is_played():
    class Diagonal(Pathfinding):
        moves = grid.MOVES

    def never(key, obs):
        raise AssertionError

    played = jaxsim.host_policy(never)
    corners = Scenario.create(size=6, starts=[(0, 0)], goals=[(5, 5)])
    with pytest.raises(ValueError, match="one of this task's is"):
        jaxsim.evaluate(make(Diagonal, scenarios=corners), [played, "pibt"], episodes=1)
    with pytest.raises(ValueError, match="turn"):
        jaxsim.evaluate(jaxsim.make("Fleet-v0", scenarios=corners), [played, "greedy"], episodes=1)


def test_a_system_that_cannot_serve_a_policy_is_named(monkeypatch):
    def no_backend(backend):
        raise RuntimeError(f"Unknown backend {backend}")

    monkeypatch.setattr(jax, "local_devices", no_backend)
    with pytest.raises(ValueError, match="add it to JAX_PLATFORMS"):
        call_host(abs, jnp.zeros(1), jnp.zeros(1))
    monkeypatch.setattr(program_planner, "os", types.SimpleNamespace(name="nt"))
    with pytest.raises(ValueError, match="needs Linux or macOS"):
        jaxsim.planner(["mine.exe", "{plan}"])


def test_the_check_names_agents_on_walls_and_on_each_other():
    class Ghosts(jaxsim.Env):
        def move(self, key, state, actions, params):
            return state.replace(positions=jnp.ones_like(state.positions))

    world = Scenario.create(walls=["..", ".#"], starts=[(0, 0), (0, 1)])
    with pytest.raises(AssertionError, match=r"cells: at time 1.*is on a wall.*has agent 0 on it"):
        check_env(*make(Ghosts, scenarios=world, observation="window", view_radius=0), num_steps=1)


def test_a_boundary_has_one_reading():
    def reached(boundary):
        return jaxsim.landmark_step([[99, 99]], [[0, 0]], boundary, [])[0].tolist()

    assert reached({"low": (0, 0), "high": (5, 9)}) == reached(((0, 0), (5, 9))) == [[5, 9]]
    for ranges in ((0, 5), (0, 9)), jnp.array([(-5, 5), (-9, 9)]):
        with pytest.raises(ValueError, match="two corners, or a range for each axis"):
            reached(ranges)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.pgm", np.uint8([[0, 205, 100]])),
        ("deep.png", np.uint16([[300, 60_000, 0]])),
        ("deep.pgm", np.uint16([[300, 60_000, 0]])),
        ("clear.PNG", np.uint8([[(0, 0, 90, 255), (0, 0, 0, 0), (9, 9, 9, 255)]])),
    ],
)
def test_dark_pixels_are_walls(name, pixels, tmp_path):
    Image.fromarray(pixels).save(path := tmp_path / name)
    assert jaxsim.load_map(path).tolist() == [[True, False, True]]
    path.write_bytes(path.read_bytes()[:12])
    with pytest.raises(ValueError, match="cannot be read as a picture"):
        jaxsim.load_map(path)


def test_the_leagues_files_as_people_save_them(tmp_path):
    keys = {"version": "2024 LoRR", "numTasksReveal": 1.15}
    path = write_problem(tmp_path, ["." * 10] * 10, range(100), ["1,2,3", "4,5"], **keys)
    clean = read_problem(path)
    (tmp_path / "tiny.tasks").write_text('"# a, b",,\n2,,\n1,2,3\n4,5,\n,,\n')
    assert (clean.pool, clean.tasks.tolist()) == (115, read_problem(path).tasks.tolist())

    path = write_problem(tmp_path, tasks=["1,2"], version="2024 LoRR")
    stated = {"actualSchedule": ["1:0", ""], "tasks": [[0, 0, [0, 1, 0, 2]], [1, 0, [0, 1, 0, 2]]]}
    result = write_result(tmp_path, ["F,F", "W,W"], **stated)
    assert jaxsim.check_league(path, result).tasks == 1
    assert result_on_map(tmp_path / "tiny.map", result).tasks == 1


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"name": "lacam", "command": ["x"]}, 'written {name = "planner"'),
        ({"name": "planner", "grace": 1}, "needs its command"),
        ("planner", "needs its command"),
    ],
)
def test_a_programs_table_says_what_it_lacks(table, cause):
    with pytest.raises(ValueError, match=cause):
        jaxsim.evaluate(pathfinding([(0, 0)], [(0, 1)], size=2), table)
