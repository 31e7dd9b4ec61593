"""Keeps the examples of a release's docs: `python -m tests.released.snapshot NAME`."""

import shutil
import sys
import tempfile
from pathlib import Path

from ..test_docs import EXAMPLE, PAGES, ROOT

RELEASES = Path(__file__).parent / "releases"


def write_snapshot(folder):
    if folder.exists():
        raise FileExistsError(f"{folder} exists, and a release's snapshot is never written again")
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        for page in PAGES:
            if examples := EXAMPLE.findall(page.read_text()):
                path = draft / f"examples/{page.relative_to(ROOT)}.txt"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("\n".join(f"```python\n{example}```\n" for example in examples))
        shutil.move(draft, folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_snapshot(RELEASES / sys.argv[1])
