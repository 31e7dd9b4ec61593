from types import SimpleNamespace

import gymnasium
import pytest

import jaxsim
from jaxsim.presets import read_preset
from jaxsim.trials.env_from_config import build_env


def test_every_id_of_lbforaging_has_its_options():
    pytest.importorskip("lbforaging")
    specs = [spec for id, spec in gymnasium.registry.items() if id.startswith("Foraging")]
    assert len(specs) >= 1920
    env, params = jaxsim.make("Foraging-v0")
    defaults = vars(env) | vars(params)
    for spec in specs:
        ours, theirs = defaults | read_preset(spec.id)[1], spec.kwargs
        sight = ours["view_radius"] if ours["observation"] == "partial" else ours["size"][0]
        names = "size", "num_agents", "num_food", "max_level", "force_coop", "max_steps"
        assert [*(ours[name] for name in names), sight, ours["lighter_food"]] == [
            *(theirs[name] for name in ("field_size", "players", "max_num_food")),
            *(theirs[name] for name in ("max_player_level", "force_coop", "max_episode_steps")),
            theirs["sight"],
            False,
        ]


def test_options_and_scenarios_override_a_preset():
    env, params = jaxsim.make("lbforaging:Foraging-grid-6x7-3p-1f-coop-v2", num_agents=4)
    assert (env.size, env.num_agents, env.observation, env.view_radius) == ((6, 7), 4, "grid", 7)
    assert (params.num_active, params.force_coop, params.lighter_food) == (4, True, True)
    extras = {"levels": [1], "food_levels": [1]}
    world = jaxsim.Scenario.create(size=3, starts=[(0, 0)], landmarks=[(1, 1)], extras=extras)
    env, _ = jaxsim.make("Foraging-2s-8x8-2p-2f-v3", scenarios=world)
    assert (env.size, env.num_agents, env.num_food, env.observation) == ((3, 3), 1, 1, "partial")


def test_the_long_form_of_rwares_ids():
    env, params = jaxsim.make("rware:rware-2s-2x5-3h-6ag-9req-twostage-v2")
    assert (env.size, env.view_radius, env.num_agents, env.num_requests) == ((10, 16), 2, 6, 9)
    assert (env.reward_type, params.max_steps) == ("two_stage", 500)


def test_a_policy_does_not_change_the_sight_that_a_preset_names():
    policy = SimpleNamespace(observation_options={"observation": "vector", "view_radius": 5})
    _, env, _ = build_env({"id": "lbforaging:Foraging-2s-8x8-2p-2f-v3"}, policy)
    assert (env.observation, env.view_radius) == ("partial", 2)


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("foraging-v0", "Did you mean 'Foraging-v0'"),
        ("Foraging-8x8-2p-2f", "such as Foraging-8x8-2p-2f-coop-v3"),
        ("Foraging-8x8-0p-2f-v3", "has the form"),
        ("Foraging-8x8-2p-2f-v1", "last row or column.*Use Foraging-8x8-2p-2f-v2"),
        ("Foraging-8x8-2p-2f-pen-v3", "no id with -pen"),
        ("Foraging-9999x9999-2p-2f-v3", "at most 8,192"),
        ("rware-huge-4ag-v2", r"tiny\|small\|medium\|large"),
        ("RWARE-tiny-4ag", "such as rware-tiny-4ag-v2"),
        ("rware-tiny-4ag-v1", "whose id is rware-tiny-4ag-v2"),
        ("rware-img-Nd-tiny-4ag-v2", "lacks rware's image observations"),
        ("rware-tiny-16ag-easy-v2", "one must be left to request next"),
    ],
)
def test_bad_presets(id, message):
    with pytest.raises(ValueError, match=message):
        jaxsim.make(id)
