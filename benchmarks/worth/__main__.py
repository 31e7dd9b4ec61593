"""Print the time that each work takes without each of its pieces, over the time with it."""

import argparse
import collections

import jax

from benchmarks.worth.measure import time_over, without
from benchmarks.worth.pieces import PIECES
from benchmarks.worth.works import WORKS

parser = argparse.ArgumentParser(prog="python -m benchmarks.worth", description=__doc__)
parser.add_argument("works", nargs="*", help=f"by default all of: {', '.join(WORKS)}")
parser.add_argument("--pieces", nargs="+", default=[], help="by default, each work's own")
parser.add_argument("--together", action="store_true", help="take the pieces out all at once")
args = parser.parse_args()
by_name = {name: patches for pieces in PIECES.values() for name, patches in pieces.items()}
for name in (set(args.works) - WORKS.keys()) | (set(args.pieces) - by_name.keys()):
    parser.error(f"no work or piece is called {name}")

jax.config.update("jax_platforms", "cpu")
print(f"JAX {jax.__version__}\n\n| work | piece | time without it | s to compile, with; without |")
print("| --- | --- | --- | --- |")
for work in args.works or WORKS:
    whole, pieces = WORKS[work](), {name: by_name[name] for name in args.pieces} or PIECES[work]
    if args.together:
        pieces = {"together": dict(collections.ChainMap(*pieces.values()))}
    for name, patches in pieces.items():
        plain = without(patches, whole)
        compiling = f"{whole.compile_seconds:.1f}; {plain.compile_seconds:.1f}"
        print(f"| {work} | {name} | {time_over(plain, whole):.2f} | {compiling} |", flush=True)
