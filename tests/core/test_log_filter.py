import io
import logging

import pytest

from guardrail import MaskingFilter, Policy

EMAIL = "ada" + "@example.com"


@pytest.fixture
def logged():
    def run(action, layout="%(message)s", policy="logs"):
        handler = logging.StreamHandler(io.StringIO())
        handler.setFormatter(logging.Formatter(layout))
        handler.addFilter(MaskingFilter(policy))
        logger = logging.Logger("app")
        logger.addHandler(handler)
        action(logger)
        return handler.stream.getvalue()

    return run


class User:
    def __str__(self):
        return f"User({EMAIL})"


def test_arguments(logged):
    line = logged(lambda log: log.info("%s sent %d%%, password=%s", User(), 5, "hunter"))
    assert line == "User([EMAIL]) sent 5%, password=[SECRET]\n"
    assert logged(lambda log: log.info("got %(password)s", {"password": "x"})) == "got [SECRET]\n"


def test_extras_are_masked_by_name_and_the_callers_data_is_untouched(logged):
    extra = {"password": "x", "who": {"phones": [2025550143], "user": User()}, "n": 7}
    line = logged(lambda log: log.info("hi", extra=extra), "%(password)s %(who)s %(n)d")
    assert line == "[SECRET] {'phones': ['[PHONE]'], 'user': 'User([EMAIL])'} 7\n"
    assert extra["who"]["phones"] == [2025550143]


def test_an_object_that_shows_pii_only_in_its_repr(logged):
    class Row:
        __repr__ = User.__str__

        def __str__(self):
            return "row"

    assert EMAIL not in logged(lambda log: log.info("hi", extra={"rows": [Row()]}), "%(rows)s")


def test_tracebacks_with_their_causes(logged):
    def fail(log):
        try:
            raise RuntimeError("outer") from KeyError(EMAIL)
        except RuntimeError:
            log.exception("failed")

    text = logged(fail)
    assert "KeyError: '[EMAIL]'" in text
    assert "RuntimeError: outer" in text
    assert EMAIL not in text


def test_a_bad_format_or_an_oversized_message_leaks_nothing(logged, capsys):
    assert logged(lambda log: log.info("%d", EMAIL)) == "%d ('[EMAIL]',)\n"
    assert capsys.readouterr().err == ""
    small = Policy(limits={"text_bytes": 5})
    assert logged(lambda log: log.info(EMAIL), policy=small) == "[UNREADABLE: too_large]\n"
