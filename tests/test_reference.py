"""The reference defines what is public, so it must list every exported name and explain it."""

import dataclasses
import importlib
import inspect
import re

import pytest

import jaxsim
from docs.site import reference
from docs.site.docstrings import FOLDER, entry, is_from_jaxsim
from jaxsim.registry import registered_ids, task_type

ENTRIES = {name: value for page in reference.entries().values() for name, value in page.items()}
EXPORTING = ["", ".adapters", ".grid", ".policies", ".render", ".scenarios", ".testing", ".train"]


def is_listed(value):
    return any(value is listed for listed in ENTRIES.values())


@pytest.mark.parametrize("module", [f"jaxsim{suffix}" for suffix in EXPORTING])
def test_every_exported_name_is_in_the_reference(module):
    module = importlib.import_module(module)
    exported = {name: getattr(module, name) for name in module.__all__}
    assert [n for n, v in exported.items() if not (inspect.ismodule(v) or is_listed(v))] == []


def test_every_built_in_task_is_in_the_reference():
    tasks = list(filter(is_from_jaxsim, map(task_type, registered_ids())))
    assert tasks
    assert [t for t in tasks if not (is_listed(t) and is_listed(t.params_type))] == []


@pytest.mark.parametrize("name", [name for name, value in ENTRIES.items() if callable(value)])
def test_docstrings_name_every_argument_and_field(name):
    value = ENTRIES[name]
    faults = class_faults(value) if inspect.isclass(value) else function_faults(value)
    assert list(faults) == []


def test_the_pages_are_what_the_source_gives():
    texts = reference.texts()
    pages = {page.name: page.read_text("utf-8") for page in FOLDER.glob("*.md")}
    del pages["index.md"]
    stale = [name for name in texts.keys() | pages.keys() if texts.get(name) != pages.get(name)]
    assert stale == [], "run `make reference`"


def test_an_entry_has_its_signature_its_sections_and_its_source():
    text = "\n".join(entry("jaxsim.landmark_step", jaxsim.landmark_step, ()))
    assert re.search(r"\*,\s+boundary_reward: .* = -0.5", text)
    assert "\n- `positions`: The runners' points" in text
    assert "\n**Returns:** The positions" in text
    (source,) = re.findall(r"^Source: .*\((.*)\)$", text, re.M)
    assert "def landmark_step(" in (FOLDER / source).read_text("utf-8")


def function_faults(function):
    arguments = inspect.signature(function).parameters.keys() - {"self", "cls"}
    yield from missing(function.__name__, inspect.getdoc(function), arguments)


def class_faults(cls):
    # A dataclass or a named tuple with no docstring is given its signature as one.
    own = "" if (cls.__doc__ or "").startswith(f"{cls.__name__}(") else cls.__doc__
    inherited = [parent.__doc__ for parent in cls.__mro__[1:] if is_listed(parent)]
    yield from missing(cls.__name__, own and "\n".join([own, *inherited]), fields_of(cls))
    for name in dir(cls):
        member = getattr(cls, name)
        function = member.fget if isinstance(member, property) else member
        is_ours = inspect.isroutine(function) and is_from_jaxsim(function)
        # `Params.replace` is attached at run time, so its class's docstring describes it.
        if is_ours and not name.startswith("_") and name != "replace":
            # A task's hook is described by the entry of `Env`.
            is_hook = issubclass(cls, jaxsim.Env) and cls is not jaxsim.Env
            # So is a policy's method by the entry of `Policy`.
            is_policy = cls is not jaxsim.Policy and name in ("init", "act")
            if not (is_policy or (is_hook and hasattr(jaxsim.Env, name))):
                yield from function_faults(function)


def fields_of(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    if is_from_jaxsim(cls.__init__):
        return inspect.signature(cls.__init__).parameters.keys() - {"self"}
    return getattr(cls, "_fields", ())


def missing(owner, docstring, names):
    """A name counts if it has an entry in a section, or stands in backticks."""
    if not docstring:
        yield f"{owner} has no docstring"
        return
    for name in sorted(names):
        if name[0] != "_" and not re.search(rf"^ +\**{name}:|`{name}`", docstring, re.M):
            yield f"{owner} does not describe {name}"
