import json
import subprocess
import sys

from tests.api.server import BATCH, CHECK, LITELLM
from tests.support.processes import clean_environment


def test_schemathesis_finds_the_server_true_to_its_document(serve, tmp_path):
    api = serve(http={"token": "gateway"})
    assert json.loads(api.get("/openapi.json")[1])["paths"].keys() == {CHECK, BATCH, LITELLM}
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as run; run()"]
    options = ["--checks=all", "--max-examples=40", "--seed=1", "--suppress-health-check=all"]
    tokens = ["--header=Authorization: Bearer gateway", "--header=x-api-key: gateway"]
    done = subprocess.run(
        [*command, "run", f"{api.url}/openapi.json", *tokens, *options],
        cwd=tmp_path,
        env=clean_environment(NO_PROXY="127.0.0.1"),
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    for route in (CHECK, BATCH, LITELLM):
        for code in ("200", "422"):
            assert api.metric("guardrail_http_requests_total", route=route, code=code) > 5
    assert api.metric("guardrail_unreadable_total", cause="internal_error") == 0
