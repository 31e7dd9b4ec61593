"""The examples in each release's docs still run. Snapshots are never edited."""

import shutil

import pytest

from ..test_docs import EXAMPLE, PAGES, ROOT
from .snapshot import RELEASES

# The changelog's upgrade steps, where an example needs one.
UPGRADES = {
    '"mine", "LaCAM", "SCRIMP", "DCC"': '"mine"',
    '"one_by_one", "LaCAM", "SCRIMP", "DCC"': '"one_by_one"',
    '"Straight", "RHCR", "Follower", "MATS-LP"': '"Straight"',
}


def examples_in(page):
    text = page.read_text()
    for old, new in UPGRADES.items():
        text = text.replace(old, new)
    return EXAMPLE.findall(text)


def starts(examples, others):
    """Whether running `others` runs `examples` first."""
    return "".join(others).startswith("".join(examples))


FROZEN_PAGES = sorted(RELEASES.glob("*/examples/**/*.txt"))


@pytest.mark.parametrize("page", FROZEN_PAGES, ids=lambda page: str(page.relative_to(RELEASES)))
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    examples = examples_in(page)
    others = [*PAGES, *FROZEN_PAGES[FROZEN_PAGES.index(page) + 1 :]]
    if any(starts(examples, examples_in(other)) for other in others):
        pytest.skip("today's docs or another release start with these examples, and are run")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    names = {"__name__": "__main__"}
    for example in examples:
        exec(compile(example, page.name, "exec"), names)
    assert "jaxsim" in names
