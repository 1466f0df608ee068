"""Say what is wrong with a configuration, and where, without quoting a value."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError

from guardrail.errors import UserError

Location = tuple[str | int, ...]

_PLAINER = {
    "missing": "this key is required",
    "model_type": "expected keys with values",
    "dict_type": "expected keys with values",
    "tuple_type": "expected a list",
}


class ConfigError(UserError):
    """A configuration can't be used."""


class ConfigProblem(NamedTuple):
    """This is one fault in a configuration, with the key at which it lies."""

    location: Location
    message: str


class InvalidSettingsError(Exception):
    """The settings have these problems, which are not yet tied to lines of a file."""

    def __init__(self, problems: Iterable[ConfigProblem]) -> None:
        self.problems = list(problems)


def dotted(location: Location) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")


def suggest(word: str, known: Iterable[str]) -> str:
    (nearest,) = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0)
    return f"did you mean '{nearest}'?"


def explain(
    error: ValidationError, model: type[BaseModel], at: Location = ()
) -> Iterator[ConfigProblem]:
    details = error.errors(include_url=False)
    # A misspelt key is also a missing one, and a list of bad items is also too short.
    misspelt = {each["loc"][:-1] for each in details if each["type"] == "extra_forbidden"}
    parents = {each["loc"][:-1] for each in details}
    for detail in details:
        location, kind = detail["loc"], detail["type"]
        if kind == "extra_forbidden":
            message = f"unknown key; {suggest(str(location[-1]), _keys_at(model, location[:-1]))}"
        elif (kind == "missing" and location[:-1] in misspelt) or (
            kind == "too_short" and location in parents
        ):
            continue
        elif detail["input"] is None:
            message = "this key has no value; give it one, or remove it"
        else:
            message = _PLAINER.get(kind) or detail["msg"].removeprefix("Value error, ")
        yield ConfigProblem((*at, *(step for step in location if step != "[key]")), message)


def _keys_at(model: type[BaseModel], location: Location) -> Mapping[str, Any]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = model_in(model.model_fields[step].annotation) or model
    return model.model_fields


def model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)
