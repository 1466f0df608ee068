name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Ubuntu's Chromium is a snap, so the tests run on Debian.
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/guardrail
            ~/.cache/huggingface
          key: tools-${{ hashFiles('requirements.lock', 'tests/support/kafka-pom.xml') }}
      - run: .ci/run
        env:
          # The labelled data sets are not in the repository.
          PYTEST_ADDOPTS: -m "not data"
