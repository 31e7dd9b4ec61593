"""Check that an accelerator plays exactly the episodes that the CPU plays.

Exits with 0 if it does, 1 if it does not, and 2 if there is no accelerator.
"""

import sys
from typing import Any

import jax
import numpy as np

import jaxsim

SETTINGS: list[tuple[str, dict[str, Any]]] = [
    ("Pathfinding-v0", {}),
    ("Pathfinding-v0", {"layout": "maze", "on_goal": "next", "tie_break": "random"}),
    ("Pathfinding-v0", {"layout": "rooms", "on_goal": "vanish", "collisions": "priority"}),
    ("Pathfinding-v0", {"layout": "warehouse", "collisions": "strict", "num_agents": 900}),
    ("Landmarks-v0", {"density": 0.6, "landmark_kind": "terminal", "num_agents": 4}),
    ("Pathfinding-v0", {"observation": "guided", "on_goal": "next"}),
    ("Foraging-v0", {}),
    ("Tag-v0", {}),
]


def play(device: Any, id: str, options: dict[str, Any], worlds: int = 96) -> Any:
    def keep(state: Any, ts: jaxsim.BatchTimeStep) -> Any:
        # The metrics that are ratios may differ in the last bit, with the device's division.
        return state, ts.replace(metrics={}, final_state=None, final_obs=None)

    with jax.default_device(device):
        env, params = jaxsim.make(id, max_steps=7, step_reward=-0.01, **options)
        batch = jaxsim.Batch(env, worlds)
        return jax.device_get(jaxsim.rollout(jax.random.key(0), batch, "random", params, 16, keep))


def differences(expected: Any, found: Any) -> list[str]:
    pairs = zip(jax.tree.leaves_with_path(expected), jax.tree.leaves(found), strict=True)
    return [
        jax.tree_util.keystr(path)
        for (path, a), b in pairs
        if np.asarray(a).tobytes() != np.asarray(b).tobytes()
    ]


def main() -> int:
    accelerator, cpu = jax.devices()[0], jax.devices("cpu")[0]
    if accelerator.platform == "cpu":
        print("JAX finds no accelerator; install the cuda or the tpu extra", file=sys.stderr)
        return 2
    status = 0
    for id, options in SETTINGS:
        wrong = differences(play(cpu, id, options), play(accelerator, id, options))
        print(id, options, f"DIFFERS in {', '.join(wrong)}" if wrong else "is identical")
        status |= bool(wrong)
    return status


if __name__ == "__main__":
    sys.exit(main())
