import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- needs: trainers -->\n)^```python\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    names = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text()):
        exec(compile(example, page.name, "exec"), names)
    assert "jaxsim" in names


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
            text = (page.parent / (target or page.name)).read_text()
            headings = [re.sub(r"[^\w -]", "", h) for h in re.findall(r"^#+ (.*)", text, re.M)]
            anchors = [heading.lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_the_indexes_list_every_page():
    indexes = [ROOT / "docs/README.md", ROOT / "docs/reference/index.md"]
    listed = {
        (index.parent / target).resolve()
        for index in indexes
        for target in re.findall(r"\]\(([^)#]+)", index.read_text())
    }
    assert set(PAGES) - listed == {ROOT / "README.md", indexes[0]}


def test_what_the_examples_reach_through_jaxsim_is_there_in_a_fresh_process():
    examples = "".join(example for page in PAGES for example in EXAMPLE.findall(page.read_text()))
    names = set(re.findall(r"(?<!from )(?<!import )(?<![.\w\"])jaxsim\.\w+", examples))
    subprocess.run([sys.executable, "-c", f"import jaxsim; {', '.join(names)}"], check=True)
