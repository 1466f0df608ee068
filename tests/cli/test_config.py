import pytest

from guardrail.config.loading import load
from guardrail.config.problems import ConfigError

BASE = """\
kafka:
  bootstrap_servers: 127.0.0.1:9092
pipelines:
  - {name: prompts, source: llm.prompts, sink: llm.prompts.clean, policy: llm}
"""


def secured(line):
    return BASE.replace("kafka:", f"kafka:\n  {line}")


@pytest.fixture
def read(tmp_path):
    def loaded(text, **environment):
        (tmp_path / "c.yaml").write_text(text)
        return load(tmp_path / "c.yaml", environment)

    return loaded


def test_the_environment_overrides_any_key(read):
    config = read(
        BASE + "policies: {Help-Desk: {}}",
        GUARDRAIL_KAFKA__BOOTSTRAP_SERVERS="a:1, b:2",
        GUARDRAIL_HTTP__PORT="9000",
        GUARDRAIL_PIPELINES__0__SINK="out",
        GUARDRAIL_POLICIES__HELP_DESK__PII__TYPES="[EMAIL]",
        GUARDRAIL_LOG_LEVEL="DEBUG",
        GUARDRAIL_PSEUDONYM_SECRET="[0123456789abcdef]",
        GUARDRAIL_PORT="tcp://guardrail:8080",
    )
    assert config.kafka.bootstrap_servers == ("a:1", "b:2")
    assert (config.http.port, config.pipelines[0].sink, config.log_level) == (9000, "out", "debug")
    assert config.policy("Help-Desk").pii.types == ("EMAIL",)
    assert config.pseudonym_secret.get_secret_value() == "[0123456789abcdef]"
    assert "0123456789" not in repr(config)


def test_secrets_come_from_variables_or_files_and_are_never_shown(read, tmp_path):
    (tmp_path / "key").write_bytes(b"hunter2-0123456789\r\n")
    config = read(
        secured("sasl: {mechanism: scram-sha-512, username: worker}"),
        GUARDRAIL_KAFKA__SASL__PASSWORD="{hunter2}",
        GUARDRAIL_PSEUDONYM_SECRET_FILE=str(tmp_path / "key"),
    )
    assert config.kafka.sasl.password.get_secret_value() == "{hunter2}"
    assert config.secret == "hunter2-0123456789"
    assert "hunter2" not in repr(config) + config.model_dump_json()


@pytest.mark.parametrize(
    ("value", "on"), [("", True), ("{}", True), ("true", True), ("false", False)]
)
def test_a_bare_tls_key_turns_it_on(read, value, on):
    assert bool(read(secured(f"tls: {value}")).kafka.tls) == on


def test_a_loop_through_another_pipeline_is_refused(read):
    with pytest.raises(ConfigError, match=r"line 5: pipelines\[1\].sink: this sink feeds"):
        read(BASE + "  - {name: back, source: llm.prompts.clean, sink: llm.prompts}")


def test_policies_extend_each_other(read):
    config = read(
        """
        policies:
          strict: {extends: quiet, media: block}
          quiet: {extends: logs, pii: {allow: [02025550143]}}
          logs: {pii: {types: [PHONE]}}
        """
    )
    strict = config.policy("strict")
    assert (strict.media, strict.injection.enabled) == ("block", False)
    assert (strict.pii.allow, strict.pii.types) == (("02025550143",), ("PHONE",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            BASE.replace("bootstrap_servers", "bootstrap_server"),
            "line 2: kafka.bootstrap_server: unknown key; did you mean 'bootstrap_servers'?",
        ),
        (
            BASE.replace("sink:", "snik:"),
            "line 4: pipelines[0].snik: unknown key; did you mean 'si",
        ),
        (BASE + "policies: {p: {pii: {alow: []}}}", "pii.alow: unknown key; did you mean 'allow'"),
        (BASE + "policies: {p: {pii: {types: [hunter2]}}}", "pii.types: unknown type; choose from"),
        (BASE + "policies: {a: {extends: b}, b: {extends: a}}", "in a circle"),
        (BASE.replace("policy: llm", "policy: log"), "unknown policy; did you mean 'logs'?"),
        (BASE.replace("9092", "hunter2"), "line 2: kafka.bootstrap_servers[0]: write each broker"),
        (BASE + "  - {name: prompts, source: b}", "line 5: pipelines[1].name: another pipeline"),
        (BASE.replace("llm.prompts.clean", "llm.prompts"), "feeds the pipeline's own source"),
        (BASE.replace("llm.prompts.clean", "guardrail.quarantine"), "guardrail's own topics"),
        ("pipelines: [{name: a, source: b}]", "pipelines need a broker"),
        (BASE + "pseudonym_secret: hunter2", "line 5: pseudonym_secret: use at least 16"),
        (BASE + "pseudonym_secret: 'hunter2", "not valid YAML"),
        (
            BASE + "topics: {partitions: 2147483648}",
            "line 5: topics.partitions: Input should be less",
        ),
        ("policies: {p: {pii: {replace: {EMAIL: pseudonym}}}}", "need a key"),
        (
            "policies: {p: {pii: {custom: {ID: {patterns: ['(hunter2']}}}}}",
            "ID.patterns[0]: not a valid",
        ),
        (BASE + "pseudonym_secret_file: hunter2", "line 5: pseudonym_secret_file: the file can't"),
        (
            secured("sasl: {mechanism: PLAIN, password: hunter2}"),
            "line 2: kafka.sasl: set username",
        ),
        (secured("sasl: {mechanism: OAUTHBEARER}"), "needs one of token, token_file and token_url"),
        (secured("sasl: {mechanism: PLAIN, token: hunter2}"), "only for OAUTHBEARER"),
        (
            secured("sasl: {mechanism: OAUTHBEARER, token_url: 'http://hunter2'}"),
            "use an https URL",
        ),
        (secured("sasl: {mechanism: PLAIN, pasword: hunter2}"), "did you mean 'password'?"),
        (secured("tls: {key_password: hunter2}"), "line 2: kafka.tls: a key needs its certificate"),
        (BASE + "kafka: {}", "line 5: kafka: this key appears twice"),
        ("kafka:\n\tgroup: hunter2", "line 2, column 1: not valid YAML (indent with spaces"),
        ("a: &a [*a]", "nested too deeply"),
        ("", "expected keys with values"),
    ],
)
def test_a_mistake_gets_one_message_with_its_place_and_no_value(read, text, message):
    with pytest.raises(ConfigError) as caught:
        read(text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GUARDRAIL_KAFKA__GRUOP", "did you mean 'group'"),
        ("GUARDRAIL_KAFAK__GROUP", "did you mean 'kafka'"),
        ("GUARDRAIL_HTTP__PORT", "valid integer"),
        ("GUARDRAIL_PIPELINES__5__SINK", "pipelines has no '5'"),
    ],
)
def test_a_bad_variable_is_named(read, name, message):
    with pytest.raises(ConfigError, match=f"^{name}: .*{message}"):
        read(BASE, **{name: "x"})


def test_check_runs_the_examples(cli, tmp_path):
    examples = """\
examples:
  - {name: masks, input: {to: ada@example.com}, action: pass, must_hide: [ada], must_keep: [to]}
"""
    (tmp_path / "c.yaml").write_text(BASE + examples)
    passed = cli("check", "-c", "c.yaml")
    assert (passed.returncode, b"1 of 1 examples pass" in passed.stdout) == (0, True)

    wrong = "  - {input: hello, action: block, must_hide: [hello, typo], must_keep: [bye]}"
    (tmp_path / "c.yaml").write_text(BASE + examples + wrong)
    failed = cli("check", "-c", "c.yaml")
    assert failed.returncode == 1
    assert (
        "FAILED examples[1]: expected block, got pass; must_hide[0] is still in the output;"
        " must_hide[1] is not in the input; must_keep[0] is not in the output"
    ) in failed.stdout.decode()


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_bad_file_is_one_line_and_exit_code_2(cli, tmp_path, command):
    (tmp_path / "c.yaml").write_text(BASE + "htpp: {}")
    done = cli(command, "-c", "c.yaml")
    assert done.returncode == 2
    assert done.stderr == "Error: c.yaml, line 5: htpp: unknown key; did you mean 'http'?\n"


@pytest.mark.parametrize("value", ["${HTTP_TOKEN}", "${TOKEN:-x}", "$HTTP_TOKEN"])
def test_a_variable_in_the_file_does_not_become_the_secret(read, value):
    text = BASE + f"http:\n  token: {value}\nexamples: [{{input: '{value}', action: pass}}]"
    with pytest.raises(ConfigError, match=r"line 6: http.token: .* set GUARDRAIL_HTTP__TOKEN"):
        read(text)
    config = read(text, GUARDRAIL_HTTP_TOKEN="hunter2")
    assert (config.http.token.get_secret_value(), config.examples[0].input) == ("hunter2", value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE.replace("  boot", "\xa0\xa0boot"), "line 2: there is a no-break space"),
        (secured("group:\xa0a"), "line 3, .*no-break space"),
        (f"```yaml\n{BASE}```", "line 1, .*Markdown fence"),
        (BASE + "http: {port: *other}", "line 5, .*no anchor"),
        (secured("group:"), "line 2: kafka.group: this key has no value"),
    ],
)
def test_slips_of_copying_and_typing_are_named(read, text, message):
    with pytest.raises(ConfigError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\r\n", "\n  \n\n"])
def test_a_secret_is_the_same_however_its_file_was_saved(read, tmp_path, encoding, ending):
    (tmp_path / "key").write_bytes(f"é 0123456789abcdef {ending}".encode(encoding))
    config = read(BASE, GUARDRAIL_PSEUDONYM_SECRET_FILE=str(tmp_path / "key"))
    assert config.pseudonym_secret.get_secret_value() == "é 0123456789abcdef "


def test_check_finds_a_model_that_the_worker_could_not_load(cli, tmp_path):
    (tmp_path / "c.yaml").write_text(BASE + "policies: {llm: {injection: {model: absent.npz}}}")
    done = cli("check", "-c", "c.yaml")
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith("Error: policies.llm: ")
