"""MkDocs hooks that let the same pages serve both in the repository and on the site."""

import json
import os
import re
import shutil
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS, README = ROOT / "docs", ROOT / "README.md"
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")

WORKER_SHIM = "search/search_worker.js"


@event_priority(100)  # before mkdocstrings, which drops a search path that does not exist
def on_config(config):
    """Lay the source out as it is installed, where `envs/` is `jaxsim.envs`."""
    package = ROOT / "build/site-source/jaxsim"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "jaxsim", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "envs.py").unlink()
    shutil.copytree(ROOT / "envs", package / "envs")
    config.extra["polyfills"] = [WORKER_SHIM]  # the theme loads these before its own script


def on_files(files, config):
    """Add the README as the home page, and a listing of each other file that a page links to."""
    pages = [README, *(DOCS / page.src_uri for page in files.documentation_pages())]
    targets = {target for page in pages for target in _targets(page)}
    files.append(File.generated(config, _uri(README), content=README.read_text("utf-8")))
    for target in sorted(targets - {README}):
        if not target.is_relative_to(DOCS):
            files.append(File.generated(config, _uri(target), content=_listing(target)))


def on_page_markdown(markdown, page, config, files):
    """Point each link at its target's place on the site."""
    uri = page.file.src_uri
    if uri.startswith("source/"):
        return markdown
    folder = ROOT if uri == _uri(README) else (DOCS / uri).parent

    def moved(link):
        target = _uri((folder / link[0]).resolve())
        return Path(os.path.relpath(target, Path(uri).parent)).as_posix()

    # GitHub needs a pipe in a table's code span escaped, but MkDocs would print the backslash.
    return LINK.sub(moved, markdown).replace(r"`\|", "`|")


@event_priority(-100)  # after the search plugin has written its index
def on_post_build(config):
    """A page on the disk can read other files only as scripts, so the search gets those."""
    site = Path(config.site_dir)
    index = (site / "search/search_index.json").read_text("utf-8")
    (site / "search/search_index.js").write_text(f"var __index = {index}", "utf-8")
    (worker,) = site.glob("assets/javascripts/workers/search.*.min.js")
    source = json.dumps(worker.read_text("utf-8"))
    shim = (DOCS / "site/search_worker.js").read_text("utf-8")
    (site / WORKER_SHIM).write_text(f"{{\nconst source = {source};\n{shim}}}\n", "utf-8")


def _targets(page):
    for link in LINK.findall(page.read_text("utf-8")):
        target = (page.parent / link).resolve()
        if not target.exists():
            raise PluginError(f"{page.relative_to(ROOT)} links to {link}, which does not exist")
        yield target


def _uri(path):
    if path == README:
        return "index.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    # MkDocs leaves out every file and folder whose name starts with a dot.
    return f"source/{path.relative_to(ROOT).as_posix().lstrip('.')}.md"


def _listing(path):
    """A page, left out of the search, that shows a file or the files of a folder."""
    parts = ["---\nsearch:\n  exclude: true\n---", f"# {path.relative_to(ROOT).as_posix()}"]
    for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
        if file != path:
            parts.append(f"## {file.name}")
        parts.append(f"````{file.suffix[1:]}\n{file.read_text('utf-8')}\n````")
    return "\n\n".join(parts)
