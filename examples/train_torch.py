"""PPO in PyTorch, evaluated with and without a shield. Needs torch and gymnasium[array-api]."""

from typing import Any

import numpy as np
import torch
from gymnasium.wrappers.vector import JaxToTorch
from torch import Tensor, nn
from torch.distributions import Categorical

import jaxsim
from jaxsim.adapters import to_gymnasium_vector
from jaxsim.policies import Shielded

SIGHT = {"observation": "guided", "view_radius": 2}
WORLD = {"size": 10, "density": 0.2, "num_agents": 12, "on_goal": "vanish", "max_steps": 32}
UPDATES, STEPS, DISCOUNT, GAE_LAMBDA, CLIP = 60, 16, 0.9, 0.9, 0.2


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Flatten(-3), nn.Linear(100, 64), nn.ReLU(), nn.Linear(64, 6))

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [..., 5] and values [...], from windows [..., 4, 5, 5]."""
        out = self.layers(obs.float())
        return out[..., :5], out[..., 5]


@torch.no_grad()
def collect(
    net: Net, envs: Any, obs: Tensor, active: Tensor
) -> tuple[list[Tensor], Tensor, Tensor]:
    """The samples of the active agents, and where play stands after them."""
    steps, samples = [], []
    for _ in range(STEPS):
        logits, value = net(obs)
        action = (choice := Categorical(logits=logits)).sample()
        after, reward, _, truncated, info = envs.step(action)
        steps.append((obs, action, choice.log_prob(action), value, active, reward, truncated))
        obs, active = after, info["active"]

    later_value, later_active, advantage = net(obs)[1], active, 0.0
    for seen, action, log_prob, value, acted, reward, truncated in reversed(steps):
        # An agent that is no longer active has arrived, unless the time limit has cut it off.
        surprise = reward + DISCOUNT * later_value * (later_active | truncated) - value
        advantage = surprise + DISCOUNT * GAE_LAMBDA * advantage * later_active
        samples.append([x[acted] for x in (seen, action, log_prob, advantage, value + advantage)])
        later_value, later_active = value, acted
    return [torch.cat(column) for column in zip(*samples, strict=True)], obs, active


def learn(net: Net, optimizer: torch.optim.Optimizer, samples: list[Tensor]) -> None:
    spread = samples[3].std()
    for chosen in torch.randperm(len(samples[0])).split(512) * 2:
        obs, action, old_log_prob, advantage, target = (column[chosen] for column in samples)
        logits, value = net(obs)
        choice = Categorical(logits=logits)
        ratio = (choice.log_prob(action) - old_log_prob).exp()
        advantage = advantage / spread
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        optimizer.zero_grad()
        (-gain + (value - target) ** 2 - 0.01 * choice.entropy()).mean().backward()
        optimizer.step()


def main() -> list[dict[str, Any]]:
    torch.manual_seed(0)
    task, net = jaxsim.make("Pathfinding-v0", collision_reward=-0.05, **WORLD, **SIGHT), Net()
    envs = JaxToTorch(to_gymnasium_vector(*task, 32, control="each", keep_ended=True, arrays="jax"))
    obs, info = envs.reset(seed=0)
    net.to(obs.device)  # the tensors lie where JAX has put its arrays
    optimizer, active = torch.optim.Adam(net.parameters(), 3e-3), info["active"]
    for _ in range(UPDATES):
        samples, obs, active = collect(net, envs, obs, active)
        learn(net, optimizer, samples)

    @torch.no_grad()
    def score(key: np.ndarray, obs: np.ndarray) -> np.ndarray:
        """With Gumbel noise, the highest score is a draw from the network's distribution."""
        logits = net(torch.from_numpy(obs).to(active.device))[0].cpu().numpy()
        return logits + np.random.default_rng(key[0]).gumbel(size=logits.shape)

    mine = jaxsim.host_policy(score, batched=True, scores=True, observation_options=SIGHT)
    rows = jaxsim.evaluate(task, {"mine": mine, "shielded": Shielded(mine), "greedy": "greedy"})
    for row in rows:
        print("{policy:>9}: {arrived:.3f} arrive, with {collisions:.1f} collisions".format(**row))
    return rows


if __name__ == "__main__":
    main()
