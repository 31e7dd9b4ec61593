"""MkDocs hooks that let the same pages serve both in the repository and on the site."""

import json
import os
import re
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
MOVED = {
    ROOT / "README.md": "index.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    DOCS / "README.md": "contents.md",  # or MkDocs would take it for the home page
}
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")

WORKER_SHIM = "search/search_worker.js"


def on_config(config):
    config.extra["polyfills"] = [WORKER_SHIM]  # the theme loads these before its own script


def on_files(files, config):
    """Add the pages from elsewhere, and a listing of each other file that a page links to."""
    pages = [*MOVED, *(DOCS / page.src_uri for page in files.documentation_pages())]
    targets = {target for page in pages for target in _targets(page)}
    for page, uri in MOVED.items():
        files.append(File.generated(config, uri, content=page.read_text("utf-8")))
    for target in sorted(targets):
        if _uri(target).startswith("source/"):
            files.append(File.generated(config, _uri(target), content=_listing(target)))


def on_page_markdown(markdown, page, config, files):
    """Point each link at its target's place on the site."""
    uri = page.file.src_uri
    if uri.startswith("source/"):
        return markdown
    folder = next((path for path in MOVED if MOVED[path] == uri), DOCS / uri).parent

    def moved(link):
        target = _uri((folder / link[0]).resolve())
        return Path(os.path.relpath(target, Path(uri).parent)).as_posix()

    return LINK.sub(moved, markdown)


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
    if path in MOVED:
        return MOVED[path]
    if path.is_relative_to(DOCS) and path.suffix != ".py":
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
