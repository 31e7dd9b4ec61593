"""BenchMARL's MAPPO on `to_torchrl`, scored by `evaluate`. Needs the package benchmarl."""

import tempfile
from typing import Any

import numpy as np
import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.data import Composite
from torchrl.envs import DTypeCastTransform

import jaxsim
from jaxsim.adapters import to_torchrl

SIGHT = {"observation": "guided", "view_radius": 2}
WORLD = {"size": 10, "density": 0.2, "num_agents": 8, "on_goal": "vanish", "max_steps": 24}
SETTINGS = {
    "max_n_frames": 16 * 1536,  # steps of one world
    "on_policy_collected_frames_per_batch": 1536,
    "on_policy_n_envs_per_worker": 64,
    "on_policy_n_minibatch_iters": 2,
    "on_policy_minibatch_size": 256,
    "lr": 3e-3,
    "gamma": 0.9,
    "evaluation": False,
    "loggers": [],
}


class JaxsimTask(TaskClass):
    """Any task, from its id and the options of `jaxsim.make`."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def make():
            env = to_torchrl(*jaxsim.make(self.name, **self.config), num_envs).to(device)
            env.set_seed(seed)
            return env

        return make

    def get_env_transforms(self, env):
        keys = ["state", *((group, "observation") for group in env.group_map)]
        dtypes = {key: env.observation_spec[key].dtype for key in keys}
        return [DTypeCastTransform(dtypes[key], torch.float32, in_keys=[key]) for key in keys]

    def observation_spec(self, env):
        return of_groups(env, "observation")

    def action_mask_spec(self, env):
        return of_groups(env, "action_mask")

    def info_spec(self, env):
        return of_groups(env, "info")

    def state_spec(self, env):
        return Composite(state=env.observation_spec_unbatched["state"])

    def action_spec(self, env):
        return env.full_action_spec_unbatched

    def group_map(self, env):
        return env.group_map

    def max_steps(self, env):
        return int(jaxsim.make(self.name, **self.config)[1].max_steps)

    def supports_discrete_actions(self):
        return True

    def supports_continuous_actions(self):
        return False

    def has_render(self, env):
        return False

    @staticmethod
    def env_name():
        return "jaxsim"


def of_groups(env: Any, key: str) -> Composite:
    specs = {group: env.observation_spec_unbatched[group] for group in env.group_map}
    return Composite({g: Composite({key: s[key]}, shape=s.shape) for g, s in specs.items()})


def main() -> list[dict[str, Any]]:
    config, task = ExperimentConfig.get_from_yaml(), JaxsimTask("Pathfinding-v0", WORLD | SIGHT)
    model = MlpConfig([64], torch.nn.Linear, torch.nn.ReLU, num_feature_dims=3)
    with tempfile.TemporaryDirectory() as folder:
        vars(config).update(SETTINGS, save_folder=folder)
        experiment = Experiment(task, MappoConfig.get_from_yaml(), model, 0, config)
        experiment.run()
    actor = experiment.group_policies["agents"]

    @torch.no_grad()
    def score(key: np.ndarray, obs: np.ndarray) -> np.ndarray:
        """With Gumbel noise, the highest score is a draw from the actor's distribution."""
        seen = TensorDict({("agents", "observation"): torch.tensor(obs).float()}, len(obs))
        logits = actor.get_dist_params(seen)["agents", "logits"]
        return logits.numpy() + np.random.default_rng(key[0]).gumbel(size=logits.shape)

    mappo = jaxsim.host_policy(score, batched=True, scores=True, observation_options=SIGHT)
    players = {"mappo": mappo, "random": "random"}
    rows = jaxsim.evaluate(jaxsim.make(task.name, **task.config), players)
    line = "{policy:>6}: {arrived:.3f} arrive ({arrived_low:.3f} to {arrived_high:.3f})"
    print(*map(line.format_map, rows), sep="\n")
    return rows


if __name__ == "__main__":
    main()
