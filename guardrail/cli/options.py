"""Options and errors that the commands share."""

from pathlib import Path

import click

from guardrail.config.loading import load
from guardrail.config.model import Config
from guardrail.config.problems import ConfigError, suggest
from guardrail.policy import Policy

_FILE = click.Path(path_type=Path)

required_config = click.option(
    "-c", "--config", "config_path", type=_FILE, required=True, help="The configuration file."
)
optional_config = click.option(
    "-c", "--config", "config_path", type=_FILE, help="A configuration with your own policies."
)
input_file = click.argument("file", default="-")


class InputError(click.ClickException):
    """Bad usage or input: one message on standard error, and exit code 2."""

    exit_code = 2


def load_config(path: Path) -> Config:
    try:
        return load(path)
    except ConfigError as error:
        raise InputError(str(error)) from None


def load_policy(config_path: Path | None, name: str) -> Policy:
    config = load_config(config_path) if config_path else Config()
    if name not in config.policy_names():
        raise InputError(f"--policy: unknown policy; {suggest(name, config.policy_names())}")
    return config.policy(name)
