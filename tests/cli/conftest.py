import subprocess
import sys

import pytest

from tests.support.processes import clean_environment

COMMAND = [sys.executable, "-m", "guardrail"]


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, stdin=b"", **environment):
        done = subprocess.run(
            [*COMMAND, *arguments],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env=clean_environment(**environment),
            timeout=120,
        )
        done.stderr = done.stderr.decode()
        assert "Traceback" not in done.stderr
        return done

    return run
