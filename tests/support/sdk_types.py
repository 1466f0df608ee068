"""Read the types that the providers' SDKs declare: in Python, and for the AI SDK in TypeScript."""

import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import TypeAliasType, get_type_hints, is_typeddict

from tests.support.processes import cache_folder

AI_SDK = {"ai": "7.1.21", "@ai-sdk/provider-utils": "5.0.99"}


def arms(annotation):
    """Every type that a value, or an item of it, may have."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return arms(annotation.__value__)
    if origin in (Annotated, Required, NotRequired):
        return arms(arguments[0])
    if origin in (Union, UnionType, list, Iterable, Sequence):
        return [arm for each in arguments for arm in arms(each)]
    return [annotation]


def fields(kind):
    """The types of an object's members, by their names on the wire."""
    if is_typeddict(kind):
        return get_type_hints(kind)
    if isinstance(kind, type) and issubclass(kind, BaseModel) and kind is not BaseModel:
        kind.model_rebuild()
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    return {}


def words(annotation):
    return {
        word for arm in arms(annotation) if get_origin(arm) is Literal for word in get_args(arm)
    }


def by_type(*annotations, under=()):
    """The members of each type of object, also of the objects `under` some of their keys."""
    found, seen, pending = {}, set(), [*annotations]
    while pending:
        for arm in arms(pending.pop()):
            if (members := fields(arm)) and arm not in seen:
                seen.add(arm)
                pending += [members[key] for key in under if key in members]
                for word in words(members.get("type")):
                    found.setdefault(word, set()).update(members)
    assert found
    return found


def members(annotation, key):
    """The types that the objects of a union have under `key`."""
    return [fields(arm)[key] for arm in arms(annotation) if key in fields(arm)]


def ai_sdk_declarations():
    """The AI SDK's declarations by name, from the packages that npm fetches."""
    text = re.sub(r"(?s)/\*\*.*?\*/", "", "\n".join(map(_declarations, AI_SDK)))
    found = re.finditer(r"(?ms)^(?:export |declare )*(?:type|interface) (\w+).*?(?=^[a-z/])", text)
    return {each[1]: each[0] for each in found}


def declared_types(declarations, name):
    """The values of `type` in a declaration, and in the parts that it is a union of."""
    text = declarations[name]
    found = {re.sub(r"\$\{\w+\}", "*", it) for it in re.findall(r"\btype: ['`](.+?)['`]", text)}
    if not found:
        for part in {*re.findall(r"\w+(?:Part|Request|Response)\b", text)} - {name}:
            found |= declared_types(declarations, part)
    return found


def _declarations(package):
    version = AI_SDK[package]
    with cache_folder() as cache:
        kept = cache / f"npm-{package.replace('/', '-')}-{version}.d.ts"
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=cache) as work:
                fetch = ["npm", "pack", "--silent", "--ignore-scripts", f"{package}@{version}"]
                subprocess.run(fetch, cwd=work, check=True, stdout=subprocess.DEVNULL)
                with tarfile.open(next(Path(work).glob("*.tgz"))) as archive:
                    files = [it for it in archive if it.name.endswith(".d.ts")]
                    text = b"\n".join(archive.extractfile(it).read() for it in files)
                Path(work, "all").write_bytes(text)
                Path(work, "all").rename(kept)
    return kept.read_text(encoding="utf-8")
