"""Markdown for a function, a class or a constant, from its signature and its docstring."""

import ast
import dataclasses
import enum
import inspect
import os
import re
import textwrap
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "docs/reference"
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?: +.*\n|\n(?= ))+)", re.M)
TITLES = {"Args": "Arguments"}
WIDTH = 100


def entry(name: str, value: Any, listed: Container[type]) -> Iterator[str]:
    """The paragraphs under a heading. A class leaves out what it inherits from a `listed` one."""
    if inspect.isclass(value):
        yield from _class(name, value, listed)
    elif callable(value):
        yield _code(_signature(name, value))
        yield _markdown(inspect.getdoc(value))
        yield _source(inspect.getmodule(inspect.unwrap(value)))
    else:
        yield from _constant(name, value)


def is_from_jaxsim(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("jaxsim.")


def _class(name: str, cls: type, listed: Container[type]) -> Iterator[str]:
    parent = next((base for base in cls.__mro__[1:] if base in listed), None)
    own = [b for b in cls.__mro__ if is_from_jaxsim(b) and not (parent and issubclass(parent, b))]
    head = f"class {name}" + (f"({parent.__name__})" if parent else "")
    if any(_is_written("__init__", base) for base in own) and not _is_protocol(cls):
        yield _code(_signature(f"class {name}", cls.__init__))
    elif fields := list(_fields(cls, own)):
        yield _code("\n    ".join([f"{head}:", *fields]))
    else:
        yield _code(head)
    yield _markdown(inspect.getdoc(cls))
    yield _source(inspect.getmodule(cls))
    for member_name, member in {n: m for b in own[::-1] for n, m in vars(b).items()}.items():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        is_public = member_name[0] != "_" or member_name in ("__len__", "__getitem__")
        is_ours = inspect.isroutine(function) and is_from_jaxsim(function)
        if is_public and is_ours and function.__doc__ and function.__name__ == member_name:
            yield f"### `{cls.__name__}.{member_name}`"
            if not isinstance(member, property):
                yield _code(_signature(member_name, function))
            yield _markdown(inspect.getdoc(function))


def _is_written(method: str, cls: type) -> bool:
    return any(getattr(node, "name", "") == method for node in _syntax(cls).body)


def _is_protocol(cls: type) -> bool:
    return getattr(cls, "_is_protocol", False)


def _fields(cls: type, own: list[type]) -> Iterator[str]:
    if issubclass(cls, enum.Enum):
        yield from (f"{member.name} = {member.value!r}" for member in cls)
        return
    defaults = _defaults(cls)
    lines = {}
    for node in (node for base in own[::-1] for node in _syntax(base).body):
        match node:
            case ast.AnnAssign(target=ast.Name(name), annotation=annotation):
                lines[name] = f"{name}: {_type(annotation)}"
            case ast.Assign(targets=[ast.Name(name)]) if name in defaults:
                lines.setdefault(name, name)
    for name, line in lines.items():
        if name[0] != "_":
            has_default = name in defaults and _is_plain(defaults[name])
            yield line + (f" = {_literal(defaults[name])}" if has_default else "")


def _defaults(cls: type) -> dict[str, Any]:
    if dataclasses.is_dataclass(cls):
        return {field.name: field.default for field in dataclasses.fields(cls)}
    parameters = inspect.signature(cls).parameters.values() if not _is_protocol(cls) else ()
    return {parameter.name: parameter.default for parameter in parameters}


def _signature(name: str, function: Any) -> str:
    """Annotations are read from the source, so that they do not vary with a library's version."""
    function = inspect.unwrap(function)
    node = _syntax(function)
    types = {a.arg: a.annotation for a in ast.walk(node.args) if isinstance(a, ast.arg)}
    positional = [*node.args.posonlyargs, *node.args.args]
    with_defaults = zip(positional[::-1], node.args.defaults[::-1], strict=False)
    keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
    written = {argument.arg: default for argument, default in [*with_defaults, *keywords]}
    parts: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name in ("self", "cls"):
            continue
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind == parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in parts):
            parts.append("*")
        part = stars + parameter.name
        if annotation := types[parameter.name]:
            part += f": {_type(annotation)}"
        if default := written.get(parameter.name):
            is_plain = _is_plain(parameter.default)
            part += f" = {_literal(parameter.default) if is_plain else ast.unparse(default)}"
        parts.append(part)
    result = f" -> {_type(node.returns)}" if node.returns and node.name != "__init__" else ""
    line = f"{name}({', '.join(parts)}){result}"
    one_each = "".join(f"    {part},\n" for part in parts)
    return line if len(line) <= WIDTH else f"{name}(\n{one_each}){result}"


def _constant(name: str, value: Any) -> Iterator[str]:
    """Its docstring is the string after its assignment, in a module of its package."""
    package, _, short = name.rpartition(".")
    yield _code(f"{name} = {_literal(value)}" if _is_plain(value) else name)
    for path in sorted(ROOT.joinpath(*package.split(".")).glob("*.py")):
        body = ast.parse(path.read_text("utf-8")).body
        for node, following in zip(body, [*body[1:], None], strict=False):
            match node, following:
                case ast.Assign([ast.Name(found)]), ast.Expr(ast.Constant(text)) if found == short:
                    yield _markdown(inspect.cleandoc(text))
                    yield _link(path)


def _markdown(docstring: str | None) -> str:
    def section(found: re.Match[str]) -> str:
        title, body = found[1], textwrap.dedent(found[2])
        if title == "Returns":
            return f"**Returns:** {body}"
        items = re.sub(r"\n +", " ", body)
        items = re.sub(r"^([^\s:]+):", r"- `\1`:", items, flags=re.M)
        return f"**{TITLES.get(title, title)}:**\n\n{items}"

    return SECTION.sub(section, f"{docstring or ''}\n").strip()


def _syntax(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, str, type(None))


def _literal(value: Any) -> str:
    return repr(value).replace("'", '"')


def _type(annotation: ast.expr) -> str:
    text = ast.unparse(annotation)
    return text.replace("'", '"' if "Literal" in text else "")


def _code(text: str) -> str:
    # The tests run the blocks that are marked `python`.
    return f"```py\n{text}\n```"


def _source(module: Any) -> str:
    return _link(Path(module.__file__).resolve())


def _link(path: Path) -> str:
    from_page = Path(os.path.relpath(path, FOLDER)).as_posix()
    return f"Source: [`{path.relative_to(ROOT).as_posix()}`]({from_page})"
