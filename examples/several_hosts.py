"""One batch across several hosts. Start it on each, with that host's own --host:

    python several_hosts.py --coordinator HOST0:1234 --hosts 2 --host 0
    python several_hosts.py --coordinator HOST0:1234 --hosts 2 --host 1

With no flags it runs on one host, and prints the same result.
"""

import argparse
import zlib

import jax
from jax.experimental.multihost_utils import process_allgather

import jaxsim

parser = argparse.ArgumentParser(description="One batch across several hosts.")
parser.add_argument("--coordinator", help="the address and a free port of host 0")
parser.add_argument("--hosts", type=int)
parser.add_argument("--host", type=int)
args = parser.parse_args()
if args.coordinator:
    jax.distributed.initialize(
        args.coordinator, args.hosts, args.host, coordinator_bind_address=args.coordinator
    )

# Every host runs the same program with the same key, and holds only its own worlds.
env, params = jaxsim.make("Pathfinding-v0", size=16, num_agents=16, on_goal="vanish", max_steps=32)
batch = jaxsim.Batch(env, num_worlds=64, devices=jax.devices())
state, rewards = jaxsim.rollout(
    jax.random.key(0), batch, "greedy", params, num_steps=100, keep=lambda state, ts: ts.reward
)

positions, rewards = process_allgather((state.positions, rewards), tiled=True)
if jax.process_index() == 0:
    print(f"{jax.process_count()} hosts, {jax.device_count()} devices")
    print(f"goals reached: {rewards.sum():.0f}")
    print(f"checksum of the last positions: {zlib.crc32(positions.tobytes()):08x}")
