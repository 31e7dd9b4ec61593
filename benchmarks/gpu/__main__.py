"""Time an accelerator, then check it against the CPU. Run nothing else meanwhile.

Each result is saved as it comes, and a second call goes on where the first stopped. The status is 0
if all agrees, 1 if something differs or fails, and 2 if there is no accelerator.
"""

import argparse
import os
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PARTS = "step", "sizes", "check", "tasks", "policies", "learning", "solve"


def use_wheels() -> None:
    """What `make wheels` fetched stands in for the packages that this Python lacks."""
    for wheel in sorted(ROOT.glob(".wheels/*.whl")):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(ROOT / ".venv-wheels")
    sys.path.append(str(ROOT / ".venv-wheels"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks/results/gpu.json")
    parser.add_argument("--rehearse", action="store_true", help="let the CPU stand in")
    parser.add_argument("--again", action="store_true", help="repeat what is already saved")
    args = parser.parse_args()
    for name in set(args.parts) - set(PARTS):
        parser.error(f"no part is called {name}; choose from {', '.join(PARTS)}")
    use_wheels()
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(args.out.parent / "compilations"))

    import jax

    import jaxsim
    from benchmarks.check_accelerator import NO_ACCELERATOR
    from benchmarks.gpu.parts import run_part
    from benchmarks.gpu.report import Report

    if jax.devices()[0].platform == "cpu" and not args.rehearse:
        print(f"{NO_ACCELERATOR}, or pass --rehearse", file=sys.stderr)
        return 2
    jaxsim.keep_compilations()
    try:
        report = Report(args.out, args.rehearse)
    except ValueError as error:
        parser.error(str(error))
    chosen = [part for part in PARTS if part in (args.parts or PARTS)]
    for part in chosen:
        print(f"{part}:", flush=True)
        for name, result in run_part(part, args.rehearse, () if args.again else report.done(part)):
            report.save(part, name, result)
    failures = report.failures(chosen)
    print(f"Wrote {args.out}." + f" These failed: {'; '.join(failures)}" * bool(failures))
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
