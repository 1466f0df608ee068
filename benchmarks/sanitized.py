"""Fuzz the compiled kernels under AddressSanitizer, guided by their own coverage.

It needs clang and atheris, and builds a copy of the package in build/sanitized.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import atheris

from tests.support.properties import PROPERTIES

_ROOT = Path(__file__).parents[1]
_COPY = _ROOT / "build" / "sanitized"
_FLAGS = "-fsanitize=address,fuzzer-no-link"


def build():
    ignored = shutil.ignore_patterns("__pycache__", "*.so")
    for folder in ("guardrail", "benchmarks", "tests"):
        shutil.copytree(_ROOT / folder, _COPY / folder, ignore=ignored, dirs_exist_ok=True)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(_ROOT / name, _COPY)
    tools = {"CC": "clang", "LDSHARED": "clang -shared", "CFLAGS": _FLAGS}
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    environment = {**os.environ, **tools, "GUARDRAIL_MUST_COMPILE": "1"}
    subprocess.run(command, cwd=_COPY, env=environment, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(PROPERTIES))
    parser.add_argument("--seconds", type=int, default=60, help="for each property")
    options = parser.parse_args()
    build()
    environment = {
        **os.environ,
        "LD_PRELOAD": str(Path(atheris.path(), "asan_with_fuzzer.so")),
        "ASAN_OPTIONS": "detect_leaks=0",
        # Python's own allocator would hide the ends of small arrays from the sanitizer.
        "PYTHONMALLOC": "malloc",
    }
    for name in options.names or PROPERTIES:
        command = [sys.executable, "-m", "benchmarks.fuzz", name]
        flags = [f"-max_total_time={options.seconds}", f"-artifact_prefix={Path.cwd()}/"]
        if subprocess.call([*command, *flags], cwd=_COPY, env=environment):
            sys.exit(f"{name}: failed on the input in crash-*")


if __name__ == "__main__":
    main()
