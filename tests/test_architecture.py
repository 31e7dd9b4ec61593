import ast
import importlib
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

import jaxsim

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("number", "package"), [(0, jaxsim), (1, jaxsim.search)])
def test_the_manual_names_every_module_in_the_order_that_the_linter_checks(number, package):
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = [layer.split(" | ") for layer in reversed(contract["contracts"][number]["layers"])]
    section = (ROOT / "docs/architecture.md").read_text().split("\n## ")[1 + number]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert [re.findall(r"`(\w+)`", row) for row in rows] == layers
    modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
    assert {name for layer in layers for name in layer} == modules


def test_the_built_in_tasks_import_only_what_a_user_can():
    trees = [ast.parse(path.read_text()) for path in (ROOT / "envs").rglob("*.py")]
    imported = {
        (node.module, each.name)
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and not node.level and "jaxsim" in node.module
        for each in node.names
    }
    assert {module for module, _ in imported} == {"jaxsim", "jaxsim.scenarios"}
    assert not {(m, name) for m, name in imported if name not in importlib.import_module(m).__all__}
