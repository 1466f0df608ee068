"""The page, its scripts and its styles. They hold no data."""

from functools import cache
from importlib import resources

from aiohttp import web

from guardrail.api.bodies import RefusedError

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def entrance(_request: web.Request) -> web.Response:
    # Relative, like every address in the page, so that a proxy may add a prefix.
    return web.Response(status=302, headers={"Location": "console/"})


def static(request: web.Request) -> web.Response:
    name = request.match_info.get("name", "index.html")
    if (body := _files().get(name)) is None:
        raise RefusedError(404, "unknown_file", "the console has no such file")
    return web.Response(body=body, content_type=_TYPES[name.rpartition(".")[2]], charset="utf-8")


@cache
def _files() -> dict[str, bytes]:
    found = (resources.files(__package__) / "static").iterdir()
    return {each.name: each.read_bytes() for each in found if each.name.split(".")[-1] in _TYPES}
