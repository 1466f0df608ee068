"""The first release is a peer too. Its source is taken from git."""

import subprocess
from pathlib import Path

RELEASE = "9e8c019"


def unpacked(folder):
    """Return a folder in which `import guardrail` finds the release."""
    target = Path(folder, RELEASE)
    target.mkdir(exist_ok=True)
    command = ["git", "archive", RELEASE, "guardrail"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", target], input=archive, check=True)
    return target
