"""Other simulators under random actions. Each function runs in its peer's own environment."""

from typing import Any

import numpy as np

from benchmarks.worker import Trial

_FORAGING_ACTIONS = 6


def pogema(size: int, num_agents: int, steps: int) -> Trial:
    """The moves and windows of Pathfinding-v0. Its resets are left out, in its favour."""
    from pogema import GridConfig, pogema_v0

    config = GridConfig(
        size=size,
        num_agents=num_agents,
        density=0.3,
        obs_radius=5,
        collision_system="soft",
        on_target="nothing",
        max_episode_steps=10**9,
        seed=0,
    )
    env = pogema_v0(config)
    env.reset()
    actions = _actions(5, steps, num_agents).tolist()
    # POGEMA overwrites the list that it is given.
    return Trial(lambda: [env.step(joint.copy()) and None for joint in actions], steps * num_agents)


def jumanji(task: str, worlds: int, steps: int) -> Trial:
    import jumanji as library

    return _jumanji_scan(library.make(task), worlds, steps)


def jumanji_warehouse(worlds: int, steps: int) -> Trial:
    """The floor, robots, requests and sight of rware-tiny-4ag-v2, under Jumanji's own rules."""
    from jumanji.environments import RobotWarehouse
    from jumanji.environments.routing.robot_warehouse.generator import RandomGenerator

    floor = {"shelf_rows": 1, "shelf_columns": 3, "column_height": 8}
    generator = RandomGenerator(**floor, num_agents=4, sensor_range=1, request_queue_size=4)
    return _jumanji_scan(RobotWarehouse(generator, time_limit=500), worlds, steps)


def _jumanji_scan(env: Any, worlds: int, steps: int) -> Trial:
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(env)
    (agents,) = env.action_spec.shape
    actions = _actions(5, steps, worlds, agents)
    return _scan(env.reset, lambda key, last, joint: env.step(last[0], joint), actions)


def jaxmarl(agents: int, worlds: int, steps: int) -> Trial:
    import jaxmarl as library

    env = library.make("MPE_simple_spread_v3", num_agents=agents, num_landmarks=agents)

    def step(key: Any, last: Any, joint: Any) -> Any:
        return env.step(key, last[1], dict(zip(env.agents, joint, strict=True)))[:2]

    return _scan(env.reset, step, _actions(5, steps, worlds, agents))


def lbforaging(size: int, num_agents: int, num_food: int, max_steps: int, steps: int) -> Trial:
    import gymnasium

    id = f"lbforaging:Foraging-{size}x{size}-{num_agents}p-{num_food}f-v3"
    env = gymnasium.make(id).unwrapped
    assert env._max_episode_steps == max_steps
    return _bare(env, _actions(_FORAGING_ACTIONS, steps, num_agents))


def rware(id: str, steps: int) -> Trial:
    import gymnasium

    env = gymnasium.make(f"rware:{id}").unwrapped
    return _bare(env, _actions(5, steps, env.n_agents))


def magent(size: int, steps: int) -> Trial:
    """MAgent2's bare engine with its observations and rewards, from the start of a battle."""
    from magent2.environments import battle_v4

    env = battle_v4.parallel_env(size)
    engine, teams = env.env, env.handles
    actions = _actions(21, steps, len(teams), env.max_num_agents // 2)

    # Under random actions few die, and those count as agents here as they do in jaxsim.
    def run() -> None:
        engine.reset()
        env.generate_map()
        for joint in actions:
            for team, own in zip(teams, joint, strict=True):
                engine.set_action(team, own[: engine.get_num(team)])
            engine.step()
            for team in teams:
                engine.get_observation(team)
                engine.get_reward(team)
            engine.clear_dead()

    return Trial(run, actions.size)


def _bare(env: Any, actions: np.ndarray) -> Trial:
    """An environment without Gymnasium's wrappers, reset whenever it ends."""
    env.reset(seed=0)
    joints = actions.tolist()

    def run() -> None:
        for joint in joints:
            if env.step(joint)[2]:
                env.reset()

    return Trial(run, actions.size)


def jumanji_foraging(
    size: int, num_agents: int, num_food: int, max_steps: int, worlds: int
) -> Trial:
    from jumanji.environments import LevelBasedForaging
    from jumanji.environments.routing.lbf.generator import RandomGenerator
    from jumanji.wrappers import AutoResetWrapper

    generator = RandomGenerator(size, num_agents, num_food, fov=size)
    env = AutoResetWrapper(LevelBasedForaging(generator, time_limit=max_steps))
    actions = _actions(_FORAGING_ACTIONS, 2 * max_steps, worlds, num_agents)
    return _scan(env.reset, lambda key, last, joint: env.step(last[0], joint), actions)


def _actions(count: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, count, shape, np.int32)


def _scan(reset: Any, step: Any, actions: Any) -> Trial:
    """`reset` and `step` give a state and observations, and both are carried and returned."""
    import jax

    from benchmarks.compiled import compiled_trial

    keys = jax.random.split(jax.random.PRNGKey(0), actions.shape[:2])

    def play(first: Any, keys: Any, actions: Any) -> Any:
        def one(last: Any, inputs: Any) -> Any:
            return jax.vmap(step)(inputs[0], last, inputs[1]), None

        return jax.lax.scan(one, first, (keys, actions))[0]

    first = jax.jit(jax.vmap(reset))(keys[0])
    return compiled_trial(play, (first, keys, jax.device_put(actions)), actions.size)
