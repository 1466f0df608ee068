"""Try a container's command line and configuration, without the container."""

from click.testing import CliRunner

from guardrail.cli import main


def check(path, environment):
    """What `guardrail check` prints with these variables set."""
    result = CliRunner().invoke(main, ["check", "-c", str(path)], env=environment)
    assert result.exit_code == 0, result.output
    return result.output


def parse(arguments):
    """Fails on a command, option or choice that guardrail does not have. Runs nothing."""
    name, *options = arguments
    with main.make_context("guardrail", [name]) as context:
        command = main.get_command(context, name)
        assert command, f"there is no command {name}"
        command.make_context(name, options, parent=context).close()
