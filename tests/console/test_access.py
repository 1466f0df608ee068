import asyncio

import pytest

from tests.console.serving import console_client

REVIEW, GATEWAY = "the-review-token", "the-gateway-token"
BOTH = {"token": GATEWAY, "review_token": REVIEW}
REMOTE = {"host": "0.0.0.0", **BOTH}
FOREIGN = "other.example"


def bearer(token, **more):
    return {"Authorization": f"Bearer {token}", **more}


def causes(http, headers):
    """What every route that holds data says. Any answer past the gate counts as None."""

    async def ask_all():
        found = []
        async with console_client(http=http) as client:
            for route in client.app.router.routes():
                if "/api/" in (path := route.resource.canonical) and route.method != "HEAD":
                    response = await client.request(route.method, path, json={}, headers=headers)
                    is_refused = response.status in (401, 403)
                    found.append((await response.json())["error"]["cause"] if is_refused else None)
                    assert "Access-Control-Allow-Origin" not in response.headers
        assert len(found) >= 6
        return set(found)

    return asyncio.run(ask_all())


def fetched(method, path, http=None, **options):
    async def fetch():
        async with console_client(http=http or {}) as client:
            response = await client.request(method, path, **options)
            return response.status, response.headers, await response.text()

    return asyncio.run(fetch())


@pytest.mark.parametrize(
    ("http", "headers", "cause"),
    [
        ({}, {}, None),
        ({}, {"Host": "localhost:1", "Origin": "http://localhost:1"}, None),
        ({}, {"Host": FOREIGN, "Origin": f"http://{FOREIGN}"}, "foreign_host"),
        ({}, {"Origin": f"http://{FOREIGN}"}, "foreign_origin"),
        ({}, {"Origin": "null"}, "foreign_origin"),
        ({}, {"Sec-Fetch-Site": "same-site"}, "foreign_origin"),
        ({"allowed_hosts": [FOREIGN]}, {"Host": FOREIGN}, None),
        ({"token": GATEWAY}, {}, "closed"),
        ({"token": GATEWAY}, bearer(GATEWAY), "closed"),
        ({"host": "0.0.0.0"}, {}, "closed"),
        (BOTH, {}, "unauthorised"),
        (BOTH, bearer(GATEWAY), "unauthorised"),
        (BOTH, {"x-api-key": GATEWAY}, "unauthorised"),
        (BOTH, bearer(REVIEW[:-1]), "unauthorised"),
        (BOTH, bearer(REVIEW), None),
        (BOTH, bearer(REVIEW, Host=FOREIGN), "foreign_host"),
        (REMOTE, {"Host": FOREIGN}, "unauthorised"),
        (REMOTE, bearer(REVIEW, Host=FOREIGN), None),
        (REMOTE, bearer(REVIEW, Origin=f"http://{FOREIGN}"), "foreign_origin"),
        ({**REMOTE, "allowed_hosts": ["us.example"]}, bearer(REVIEW, Host=FOREIGN), "foreign_host"),
    ],
)
def test_who_gets_data(http, headers, cause):
    assert causes(http, headers) == {cause}


@pytest.mark.parametrize("path", ["/", "/console/", "/console/static/app.js"])
@pytest.mark.parametrize("http", [{"host": "0.0.0.0"}, {"token": GATEWAY}])
def test_a_closed_console_serves_no_page_and_says_how_to_open_it(http, path):
    status, _, text = fetched("GET", path, http)
    assert (status, "GUARDRAIL_REVIEW_TOKEN" in text) == (403, True)


@pytest.mark.parametrize("path", ["/", "/console", "/console/static/icon.svg"])
def test_a_link_may_lead_to_the_page_which_has_a_strict_policy(path):
    status, headers, _ = fetched("GET", path, BOTH, headers={"Sec-Fetch-Site": "cross-site"})
    policy = headers["Content-Security-Policy"]
    assert (status, headers["Cache-Control"]) == (200, "no-store")
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


@pytest.mark.parametrize("name", ["..%2Fgate.py", "missing.js"])
def test_only_the_static_files_are_served(name):
    assert fetched("GET", f"/console/static/{name}")[0] == 404


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("verdicts", b'{"ids": ["SECRET"], "deed": "SECRET"}', 422),
        ("verdicts", b'{"ids": ["a"], "deed": "mark", "who": "SECRET\\ud800"}', 422),
        ("search", b'{"SECRET": 1}', 422),
        ("search", b'{"text": "SECRET\\ud800"}', 422),
        ("search", b'{"since": 99999999999999999999}', 422),
        ("search", b'{"limit": -1}', 422),
        ("search", b'{"SECRET', 400),
        ("search", b"{}", 404),
        ("playground", b'{"text": "SECRET", "policy": "SECRET"}', 404),
        ("playground", b"[" * 100_000, 400),
        ("playground", b"SECRET".ljust(2**20 + 1), 413),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.filterwarnings("ignore:Sending a large body")
def test_bad_bodies_are_refused_and_not_quoted(route, body, status):
    headers = {"Content-Type": "application/json"}
    found, _, text = fetched("POST", f"/console/api/{route}", data=body, headers=headers)
    assert (found, "SECRET" in text) == (status, False)


def test_what_a_form_can_send_is_refused():
    assert fetched("POST", "/console/api/verdicts", data="{}")[0] == 415
