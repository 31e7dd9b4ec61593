import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium import spaces

import jaxsim
from jaxsim import registry
from jaxsim.testing import check_env

BUILT_IN = [id for id, task in registry._tasks.items() if str(task).startswith("jaxsim.envs")]


@pytest.mark.filterwarnings("error:briefing")
@pytest.mark.parametrize("id", BUILT_IN)
def test_every_built_in_task_passes(id):
    options = {"size": (4, 5), "num_agents": 3, "layout": "empty", "view_radius": 1}
    if id == "RobotWarehouse-v0":
        options["floor"] = ".xxx.\n.xx..\n.....\n..g.."
    if id in ("Fleet-v0", "Delivery-v0"):
        options["delay_probability"] = 0.2
    check_env(*jaxsim.make(id, **options), num_steps=12)


class Still(jaxsim.Env):
    """A sound task that is quick to compile."""

    def move(self, key, state, actions, params):
        return state

    def observe(self, state, params):
        return {"time": jnp.where(state.present, state.time, 0)[:, None].astype(jnp.float32)}

    @property
    def observation_space(self):
        return spaces.Dict({"time": spaces.Box(0, 3, (1,), np.float32)})


def check(task):
    env = task(size=(1, 2), num_agents=2, view_radius=0)
    world = jaxsim.Scenario.create(size=(1, 2), starts=[(0, 0), (0, 1)])
    defaults = jaxsim.params.param_defaults(jaxsim.Params) | {"num_active": 2, "scenarios": world}
    check_env(env, jaxsim.Params(_env=env).replace(**defaults), num_steps=3)


class ReadsAGlobal(Still):
    calls = itertools.count()

    def reward(self, before, actions, after, params):
        return jnp.full(2, next(self.calls))


class Prints(Still):
    def move(self, key, state, actions, params):
        jax.debug.print("{}", actions)
        return state


class ChangesADtype(Still):
    def move(self, key, state, actions, params):
        return state.replace(time=state.time / 1)


class AddsInfo(Still):
    def move(self, key, state, actions, params):
        return state.replace(info={"actions": actions})


class MeasuresEachAgent(Still):
    def metrics(self, state):
        return {"collisions": state.collisions}


class StartsWeak(Still):
    def start(self, key, scenario, state, params):
        return state.replace(info={"score": jnp.full(2, 0.0)})

    def move(self, key, state, actions, params):
        return state.replace(info={"score": state.info["score"] + params.step_reward})


class NeverEqual(Still):
    token: object = None

    def __post_init__(self):
        vars(self)["token"] = object()


class CannotBeMapped(Still):
    def reward(self, before, actions, after, params):
        return jax.pure_callback(np.negative, actions, actions)


class MixesWorlds(Still):
    def reward(self, before, actions, after, params):
        mixed = jax.custom_batching.custom_vmap(lambda x: x)
        mixed.def_vmap(lambda size, batched, x: (x[::-1], True))
        return mixed(actions)


class LeavesItsSpace(Still):
    def observe(self, state, params):
        return {"time": 2 * super().observe(state, params)["time"]}


class SeesFromOffTheGrid(Still):
    def observe(self, state, params):
        return {"time": jnp.ones((2, 1), jnp.float32)}


class EndsAtReset(Still):
    def start(self, key, scenario, state, params):
        return state.replace(terminated=jnp.ones(2, bool))


class CallsTheLimitAnEnding(Still):
    def step(self, key, state, actions, params):
        state, ts = super().step(key, state, actions, params)
        return state, ts.replace(terminated=ts.terminated | ts.truncated)


class ResetsItself(Still):
    def step(self, key, state, actions, params):
        return super().step(key, state.replace(timed_out=jnp.bool_(False)), actions, params)


class BuildsAWall(Still):
    def move(self, key, state, actions, params):
        return state.replace(walls=state.walls.at[0, 0].set(True))


class KeepsTheDefaultSpace(Still):
    observation_space = jaxsim.Env.observation_space


def test_a_sound_task_passes():
    check(Still)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (ReadsAGlobal, "purity: the step is another program"),
        (Prints, "purity: the step has side effects"),
        (ChangesADtype, r"shapes: .* is int32\[\] after a reset and float32"),
        (AddsInfo, r"shapes: .*keys \['actions'\] after `move`, so `start` must"),
        (MeasuresEachAgent, "shapes: metric collisions must be a scalar"),
        (StartsWeak, "single trace: state.info.score is weakly typed"),
        (NeverEqual, "single trace: envs made with the same options"),
        (CannotBeMapped, "vmap: the task cannot be mapped"),
        (MixesWorlds, "vmap: ts.reward at step 1"),
        (LeavesItsSpace, "spaces: the observation of agent 0 at time 2 lies outside"),
        (SeesFromOffTheGrid, "spaces: obs.time must be zeros off the grid"),
        (KeepsTheDefaultSpace, "spaces: the observation of agent 0 at time 0 is a dict, but"),
        (BuildsAWall, "walls: a step changed the walls, but did not create terrain again"),
        (EndsAtReset, "flags: a reset ended the episode"),
        (CallsTheLimitAnEnding, "flags: truncated must mean"),
        (ResetsItself, "flags: a step changed time in a world that was done"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_broken_task_is_caught(task, message):
    with pytest.raises(AssertionError, match=f"^{message}"):
        check(task)


def test_it_needs_what_make_returns():
    with pytest.raises(ValueError, match="jaxsim.make"):
        check_env("Tag-v0", None)
