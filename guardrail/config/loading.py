"""Read a YAML file, lay the environment over it, and point each problem at its line."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from guardrail.config.model import Config
from guardrail.config.problems import (
    ConfigError,
    ConfigProblem,
    InvalidSettingsError,
    Location,
    dotted,
)
from guardrail.config.validation import validate

_PREFIX = "GUARDRAIL_"
_LARGEST_FILE = 1024 * 1024
_MOST_NODES = 100_000
_SECRETS = ("secret", "password", "token")
_VARIABLE = re.compile(r"\$\{[A-Za-z_][^{}]*\}|\$[A-Z][A-Z_]*_[A-Z]+")
# In these a variable's name is ordinary text to match or to inspect.
_QUOTING_SECTIONS = ("examples", "policies")
_NO_BREAK_SPACE = "there is a no-break space here; retype it as a plain one"
_SHORT_NAMES = {
    "GUARDRAIL_HTTP_TOKEN": ["http", "token"],
    "GUARDRAIL_REVIEW_TOKEN": ["http", "review_token"],
}


class _Loader(yaml.SafeLoader):
    """Reads every plain scalar but null as text; pydantic knows which should be numbers.

    YAML would turn the phone number 0123 into 83, and the topic `no` into False.
    """

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [each for each in resolvers if each[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def load(path: Path | None, environ: Mapping[str, str] = os.environ) -> Config:
    """With no file, the environment is laid over the defaults."""
    data, lines = _read(path) if path else ({}, {})
    variables: dict[Location, str] = {}
    for name, value in sorted(environ.items()):
        keys = _SHORT_NAMES.get(name) or name.removeprefix(_PREFIX).lower().split("__")
        # Kubernetes sets GUARDRAIL_PORT and the like for a service of this name.
        if name.startswith(_PREFIX) and (len(keys) > 1 or keys[0] in Config.model_fields):
            variables[_override(data, keys, value, name)] = name

    def describe(problem: ConfigProblem) -> str:
        location, where = problem.location, str(path or "the environment")
        for size in range(len(location), 0, -1):
            if location[:size] in lines:
                where = f"{path}, line {lines[location[:size]]}"
                break
        for overridden, name in variables.items():
            inside = location[: len(overridden)] == overridden
            if inside or (overridden[: len(location)] == location and location not in lines):
                where = name
        return f"{where}: {dotted(location)}: {problem.message}"

    try:
        if problems := [each for each in _unexpanded(data, ()) if each.location not in variables]:
            raise InvalidSettingsError(problems)
        # A section with nothing under it means its defaults.
        return validate({key: value for key, value in data.items() if value is not None})
    except InvalidSettingsError as error:
        raise ConfigError("\n".join(map(describe, error.problems))) from None


def _unexpanded(data: Any, at: Location) -> Iterator[ConfigProblem]:
    """`token: ${TOKEN}` would otherwise be a token that anybody can guess."""
    if isinstance(data, str) and _VARIABLE.fullmatch(data):
        name = _PREFIX + "__".join(map(str, at)).upper().replace("-", "_")
        yield ConfigProblem(at, f"variables are not expanded in this file; set {name} instead")
    elif isinstance(data, dict | list):
        for step, child in data.items() if isinstance(data, dict) else enumerate(data):
            if at or step not in _QUOTING_SECTIONS:
                yield from _unexpanded(child, (*at, step))


def _read(path: Path) -> tuple[dict[str, Any], dict[Location, int]]:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise ConfigError(f"{path}: a configuration may be 1 MiB at most")
    lines: dict[Location, int] = {}
    try:
        loader = _Loader(content)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise ConfigError(f"{path}: expected keys with values, such as 'kafka:'")
        _note_lines(root, (), lines, path)
        return loader.construct_document(root), lines
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a secret.
        mark = error.problem_mark or error.context_mark
        where = f"{path}, line {mark.line + 1}, column {mark.column + 1}" if mark else path
        hint = _hint(error)
        raise ConfigError(f"{where}: not valid YAML" + (f" ({hint})" if hint else "")) from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(f"{path}, offset {error.position}: not text; save it as UTF-8") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None
    except (ValueError, KeyError, AttributeError):
        raise ConfigError(f"{path}: a value does not fit its YAML tag") from None


def _hint(error: yaml.MarkedYAMLError) -> str | None:
    mark = error.problem_mark
    if "'\\t'" in str(error.problem):
        return "indent with spaces, not tabs"
    if mark and mark.buffer:
        lines = mark.buffer.splitlines()[max(0, mark.line - 1) : mark.line + 1]
        if any("\xa0" in line for line in lines):
            return _NO_BREAK_SPACE
        if lines and lines[-1].startswith("```"):
            return "remove the Markdown fence"
    return "an alias has no anchor" if "undefined alias" in str(error.problem) else error.context


def _note_lines(node: yaml.Node, at: Location, lines: dict[Location, int], path: Path) -> None:
    if len(lines) > _MOST_NODES:
        raise ConfigError(f"{path}: more than {_MOST_NODES:,} values once aliases are expanded")
    children: list[tuple[str | int, yaml.Node, yaml.Node]]
    if isinstance(node, yaml.MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    else:
        return
    for step, marker, child in children:
        location, line = (*at, step), marker.start_mark.line + 1
        if "\xa0" in str(step) and at[:1] != ("examples",):
            raise ConfigError(f"{path}, line {line}: {_NO_BREAK_SPACE}")
        if location in lines:
            raise ConfigError(f"{path}, line {line}: {dotted(location)}: this key appears twice")
        lines[location] = line
        _note_lines(child, location, lines, path)


def _override(data: Any, keys: list[str], text: str, variable: str) -> Location:
    location: list[str | int] = []
    for key in keys:
        if isinstance(data, list) and key.isdecimal() and int(key) <= len(data):
            data += [None] * (int(key) == len(data))
            step: str | int = int(key)
        elif isinstance(data, dict):
            # Names in the file keep their case and hyphens; a variable's name can't.
            step = next((old for old in data if str(old).lower().replace("-", "_") == key), key)
            data.setdefault(step, None)
        else:
            raise ConfigError(f"{variable}: {dotted(tuple(location))} has no '{key}'")
        location.append(step)
        if len(location) == len(keys):
            data[step] = _value(text, keys)
        elif data[step] is None:
            data[step] = [] if keys[len(location)].isdecimal() else {}
        data = data[step]
    return tuple(location)


def _value(text: str, keys: list[str]) -> Any:
    """Lists and sections are written in YAML's one-line form; anything else is text."""
    if text[:1] + text[-1:] in ("[]", "{}") and not keys[-1].endswith(_SECRETS):
        try:
            return yaml.load(text, _Loader)
        except yaml.YAMLError:
            return text
    return text
