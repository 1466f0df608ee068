import io
import logging
import pickle
import subprocess
import sys
import traceback
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Guard, MaskingFilter, Policy
from tests.support.log_events import CARD, EVENTS, FAILURES, PASSWORD, TRACES, structures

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


MASKING, GUARD = MaskingFilter(), Guard("logs")


def masked(msg, *args, **fields):
    record = logging.LogRecord("app", logging.INFO, "app.py", 1, msg, args, None)
    vars(record).update(fields)
    assert MASKING.filter(record) is True
    return record


def raised(fail):
    try:
        fail()
    except Exception:
        return sys.exc_info()


def emit(name, log):
    if name in EVENTS:
        EVENTS[name][0](log)
    else:
        log.error(f"event {name}", exc_info=raised(FAILURES[name][0]))


class Everything(logging.Formatter):
    """Shows every field of the record, and the variables of the exception's own traceback."""

    def format(self, record):
        text = f"{super().format(record)} {vars(record)}"
        if record.exc_info:
            error = traceback.TracebackException.from_exception(
                record.exc_info[1], capture_locals=True
            )
            text += "".join(error.format())
        return text


def stream_handler(*filters, formatter=None):
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(formatter)
    handler.filters += filters
    return handler


def assert_shown(name, text):
    assert [each for each in TRACES if each in text] == []
    assert [each for each in (name, *(EVENTS | FAILURES)[name][1]) if each not in text] == []


@pytest.mark.parametrize("name", EVENTS | FAILURES)
def test_no_field_of_a_record_holds_a_value_and_a_second_filter_changes_nothing(name, capsys):
    log = logging.Logger("app")
    log.handlers = [
        stream_handler(MASKING),
        stream_handler(MASKING),
        stream_handler(MASKING, formatter=Everything()),
    ]
    emit(name, log)
    first, second, everything = (each.stream.getvalue() for each in log.handlers)
    assert_shown(name, first)
    assert_shown(name, everything)
    assert second == first
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", ["split", "dict_arguments", "stack", *FAILURES])
def test_what_an_unfiltered_handler_left_on_the_record_is_masked(name):
    log = logging.Logger("app")
    log.handlers = [stream_handler(), stream_handler(MASKING, formatter=Everything())]
    emit(name, log)
    assert_shown(name, log.handlers[1].stream.getvalue())


@pytest.mark.parametrize("name", ["split", "objects", "stack", *FAILURES])
def test_behind_a_queue_between_processes(name):
    log, records, handler = logging.Logger("app"), SimpleQueue(), stream_handler(MASKING)
    log.addHandler(QueueHandler(records))
    emit(name, log)
    handler.handle(pickle.loads(pickle.dumps(records.get_nowait())))
    assert_shown(name, handler.stream.getvalue())


def test_masked_parts_are_unpickled_without_this_package():
    record = masked("%s", User(), error=KeyError(EMAIL), card=CARD)
    data = pickle.dumps(record)
    assert b"guardrail" not in data
    assert str(pickle.loads(data).error) == "'[EMAIL]'"


def test_a_clean_record_keeps_its_very_objects():
    msg, args, extra = "%s took %d ms", (object(), 3), {"sizes": [1, 2.5]}
    record = masked(msg, *args, extra=extra)
    assert (record.msg, record.args) == (msg, args)
    assert record.extra is extra


def test_the_shape_of_the_message_and_arguments_is_kept():
    record = masked("%s - %s %d", EMAIL, ["a", EMAIL], 200)
    assert (record.msg, record.args) == ("%s - %s %d", ("[EMAIL]", ["a", "[EMAIL]"], 200))
    record = masked("%(who)s %(n)d", {"who": EMAIL, "n": 1})
    assert (record.msg, record.args) == ("%(who)s %(n)d", {"who": "[EMAIL]", "n": 1})
    assert masked({"who": EMAIL, "n": 1}).msg == {"who": "[EMAIL]", "n": 1}


@given(st.data())
def test_a_message_is_masked_alike_however_it_is_split(data):
    words = [EMAIL, str(CARD), f"password={PASSWORD}", "81.2.69.142", "100%", "%s", "é", "order 7"]
    text = " ".join(data.draw(st.lists(st.sampled_from(words), min_size=1, max_size=5)))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), min_size=1, max_size=8)))
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    is_keyed = data.draw(st.booleans())
    template, args = "", {}
    for at, piece in enumerate(pieces):
        if at % 2:
            template += f"%(a{at})s" if is_keyed else "%s"
            args[f"a{at}"] = piece
        else:
            template += piece.replace("%", "%%")
    record = masked(template, args) if is_keyed else masked(template, *args.values())
    assert len(record.args) == len(args)
    assert record.getMessage() == GUARD.mask(text)


@pytest.mark.parametrize(
    ("msg", "args", "expected"),
    [
        (CARD, (), "[CREDIT_CARD]"),
        (EMAIL.encode(), (), "b'[EMAIL]'"),
        ("%-20s|%5d", (EMAIL, 7), "[EMAIL]     |    7"),
        ("%*d %s", (20, CARD, "x"), "    [CREDIT_CARD] x"),
        ("%r %a", (EMAIL, EMAIL), "'[EMAIL]' '[EMAIL]'"),
        ("%s", (f'{{"card": {CARD}}}',), '{"card": "[CREDIT_CARD]"}'),
        (
            '{"password": "%s", "card": %d}',
            ("x", CARD),
            '{"password": "[SECRET]", "card": "[CREDIT_CARD]"}',
        ),
        ("%(absent)s", ({"password": "x"},), "%(absent)s {'password': '[SECRET]'}"),
        ("to", (EMAIL,), "to ('[EMAIL]',)"),
    ],
)
def test_formats(msg, args, expected):
    assert masked(msg, *args).getMessage() == expected


def test_a_formatters_own_number_format_survives_a_mask(logged):
    line = logged(lambda log: log.info("hi", extra={"n": CARD}), "%(n)d %(n).1f %(n)s")
    assert line == "0 0.0 [CREDIT_CARD]\n"


def test_names_are_masked():
    record = masked("hi", name=f"mail {EMAIL}", threadName=EMAIL, taskName=EMAIL)
    assert (record.name, record.threadName, record.taskName) == ("mail [EMAIL]", *["[EMAIL]"] * 2)


def test_the_callers_objects_are_untouched():
    data, exc_info = structures(), raised(FAILURES["cause"][0])
    del data["broken"], data["objects"]
    before = repr(data), traceback.format_exception(*exc_info)
    masked("%s", data, data=data, exc_info=exc_info)
    assert (repr(data), traceback.format_exception(*exc_info)) == before


def test_an_exception_keeps_its_class_and_a_clean_one_its_traceback():
    exc_info = raised(lambda: subprocess.run([sys.executable, "-c", "exit(3)"], check=True))
    copy = masked("failed", exc_info=exc_info).exc_info
    assert (type(copy[1]), copy[1].returncode) == (subprocess.CalledProcessError, 3)
    assert traceback.format_exception(*copy) == traceback.format_exception(*exc_info)
    error = masked("failed", exc_info=raised(Path("/missing", EMAIL).read_text)).exc_info[1]
    assert (type(error), error.errno, error.filename) == (FileNotFoundError, 2, "/missing/[EMAIL]")


def test_causes_that_form_a_circle_or_a_long_chain(logged):
    errors = [ValueError(EMAIL) for _ in range(1500)]
    for at, error in enumerate(errors):
        error.__cause__ = errors[at - 1]
    text = logged(lambda log: log.error("failed", exc_info=errors[0]))
    assert text.count("ValueError: [EMAIL]") == len(errors)


def test_an_object_that_raises_on_every_question_costs_only_its_own_place():
    class Unbound:
        def __getattribute__(self, name):
            raise RuntimeError(EMAIL)

    record = masked("%s for %s", Unbound(), EMAIL, proxy=Unbound(), n=1)
    assert record.getMessage() == "[UNREADABLE: unsupported_type] for [EMAIL]"
    assert (record.proxy, record.n) == ("[UNREADABLE: unsupported_type]", 1)


def test_a_record_that_cannot_be_inspected_still_suits_an_access_formatter():
    from uvicorn.logging import AccessFormatter

    args = ("81.2.69.142:80", "GET", f"/{EMAIL}", "1.1", 200)
    record = logging.LogRecord("app", logging.INFO, "", 1, '%s - "%s %s HTTP/%s" %d', args, None)
    assert MaskingFilter(Policy(limits={"text_bytes": 5})).filter(record)
    line = AccessFormatter("%(client_addr)s %(request_line)s %(status_code)s").format(record)
    assert "[UNREADABLE: too_large]" in line
    assert EMAIL not in line
    assert "81.2" not in line


def test_a_pair_in_a_list_names_its_value():
    headers = [["authorization", "Bearer hunter2xyz"], ("password", "hunter2xyz")]
    MaskingFilter().filter(record := logging.makeLogRecord({"headers": headers}))
    assert record.headers == [["authorization", "Bearer [SECRET]"], ("password", "[SECRET]")]
