"""Ways for a program to log a value, and applications that log them all.

Each event says "event <its name>", and then what `shows` lists.
"""

import dataclasses
import datetime
import enum
import logging
import types
from collections import OrderedDict, defaultdict, deque, namedtuple
from pathlib import PurePosixPath

EMAIL, CARD, PASSWORD = "rosalind@example.com", 4111111111111111, "swordfish77x"
# No output may hold one of these.
TRACES = ("rosalind", "4111111111111111", "swordfish", "1984-03", "1984, 3", "Logging error")

EVENTS, FAILURES = {}, {}
Login = namedtuple("Login", "password n")
QUERY = f"?password={PASSWORD}"


def shows(table, *texts):
    def register(function):
        table[function.__name__] = (function, texts)
        return function

    return register


class InStr:
    def __str__(self):
        return f"user {EMAIL}"


class InRepr:
    def __str__(self):
        return "row"

    def __repr__(self):
        return f"Row({EMAIL})"


class Unprintable:
    def __repr__(self):
        raise ValueError(EMAIL)


class Unlistable(dict):
    def items(self):
        raise ValueError(EMAIL)

    def __repr__(self):
        raise ValueError(EMAIL)


@dataclasses.dataclass(frozen=True, slots=True)
class Account:
    password: str
    contact: str = dataclasses.field(repr=False)


class Owner(enum.Enum):
    FIRST = EMAIL


class DeclinedError(Exception):
    def __init__(self, *, card):
        super().__init__()
        self.card = card

    def __str__(self):
        return f"declined {self.card}"


class UnprintableError(Exception):
    def __str__(self):
        raise ValueError(EMAIL)


def structures():
    loop = [EMAIL]
    loop.append(loop)
    return {
        "password": PASSWORD,
        "number": CARD,
        "date_of_birth": datetime.date(1984, 3, 7),
        "objects": [InStr(), InRepr(), Unprintable(), Owner.FIRST, KeyError(EMAIL)],
        "account": Account(PASSWORD, EMAIL),
        "login": Login(PASSWORD, 1),
        "passwords": (PASSWORD, PASSWORD),
        "space": types.SimpleNamespace(password=PASSWORD),
        "headers": [(b"x-api-key", PASSWORD.encode())],
        "containers": [{EMAIL}, deque([EMAIL]), OrderedDict(a=EMAIL), defaultdict(int, a=EMAIL)],
        "view": types.MappingProxyType({"password": PASSWORD}),
        "keys": {EMAIL: 1, CARD: 2},
        "file": PurePosixPath("/mail", EMAIL),
        "body": EMAIL.encode(),
        "loop": loop,
        "broken": Unlistable(a=EMAIL),
    }


@shows(EVENTS, "to [EMAIL] 100%")
def literal(log):
    log.info(f"event literal to {EMAIL} 100%")


@shows(EVENTS, "[EMAIL] paid 9.50 by [CREDIT_CARD], 5%")
def arguments(log):
    log.info("event arguments %s paid %.2f by %d, %d%%", EMAIL, 9.5, CARD, 5)


@shows(EVENTS, "password=[SECRET] n=3")
def cue_in_format(log):
    log.info("event cue_in_format password=%s n=%d", PASSWORD, 3)


@shows(EVENTS, "[EMAIL] and [CREDIT_CARD] end")
def split(log):
    log.info("event split %s@example.com and %d%d end", EMAIL[:8], *divmod(CARD, 10**8))


@shows(EVENTS, "to [EMAIL] [EMAIL]")
def cut_short(log):
    log.info("event cut_short to %-7.10s %5.*s", EMAIL, 10, EMAIL)


@shows(EVENTS, "[SECRET] [EMAIL] 3")
def dict_arguments(log):
    values = {"password": PASSWORD, "user": EMAIL[:8], "n": 3, "unused": CARD}
    log.info("event dict_arguments %(password)s %(user)s@example.com %(n)d", values)


@shows(EVENTS, "{'password': '[SECRET]'}")
def lone_dict(log):
    log.info("event lone_dict %s", {"password": PASSWORD})


@shows(EVENTS, "user [EMAIL] Row([EMAIL]) row")
def objects(log):
    log.info("event objects %s %r %s", InStr(), InRepr(), InRepr())


@shows(EVENTS, "[EMAIL]")
def structured_argument(log):
    log.info("event structured_argument %s %r", structures(), structures())


@shows(EVENTS, "[SECRET]")
def dict_message(log):
    log.info({"text": "event dict_message", **structures()})


@shows(EVENTS, "[EMAIL]")
def object_message(log):
    log.info(ValueError(f"event object_message {EMAIL}"))


@shows(EVENTS, "[SECRET]")
def odd_values(log):
    odd = {"password": PASSWORD, "loss": float("nan"), "text": "\0\ud800", "big": 10**5000}
    log.info("event odd_values %s", odd, extra=odd)


@shows(EVENTS)
def extras(log):
    log.info("event extras", extra=structures() | {EMAIL: 1})


@shows(EVENTS, "[EMAIL]", "[SECRET]")
def misfit(log):
    log.info("event misfit %d password=%s %s", EMAIL, PASSWORD)


@shows(EVENTS, "<unprintable Unprintable> [EMAIL]")
def unprintable(log):
    log.info("event unprintable %s %s", Unprintable(), EMAIL)


@shows(EVENTS, "[UNREADABLE: too_large] [EMAIL]")
def oversized(log):
    log.info("event oversized %s %s", f"{EMAIL} " * 400_000, EMAIL)


@shows(EVENTS, "[UNREADABLE: too_deep]")
def nested(log):
    value = [EMAIL]
    for _ in range(5000):
        value = [value]
    log.info("event nested %s", value)


@shows(EVENTS, "[EMAIL]")
def stack(log):
    log.info("event stack", stack_info=bool("rosalind@example.com"))


@shows(FAILURES, "ValueError", "no user [EMAIL]")
def message():
    raise ValueError(f"no user {EMAIL}")


@shows(FAILURES, "KeyError", "[EMAIL]", "RuntimeError", "outer")
def cause():
    try:
        {}[EMAIL]
    except KeyError as error:
        raise RuntimeError("outer") from error


@shows(FAILURES, "FileNotFoundError", "/missing/[EMAIL]", "ZeroDivisionError")
def context():
    try:
        open(f"/missing/{EMAIL}").close()
    except OSError:
        return 1 / 0


@shows(FAILURES, "for [EMAIL]", "DeclinedError", "declined [CREDIT_CARD]", "password=[SECRET]")
def group():
    inner = ExceptionGroup("inner", [DeclinedError(card=CARD)])
    raise ExceptionGroup(f"for {EMAIL}", [inner, ValueError(QUERY)])


@shows(FAILURES, "TimeoutError", "while mailing [EMAIL]")
def note():
    error = TimeoutError()
    error.add_note(f"while mailing {EMAIL}")
    raise error


@shows(FAILURES, "SyntaxError")
def syntax():
    compile(f"send('{EMAIL}' 1)", "<rule>", "exec")


@shows(FAILURES, "UnicodeDecodeError")
def undecodable():
    (EMAIL.encode() + b"\xff").decode()


@shows(FAILURES, "UnprintableError")
def unprintable_error():
    raise UnprintableError(EMAIL)


@shows(FAILURES, "ZeroDivisionError", "source_line")
def source_line():
    return len("rosalind@example.com") / 0


@shows(FAILURES, "ZeroDivisionError", "variables")
def variables():
    password, user, data = PASSWORD, Account(PASSWORD, EMAIL), structures()
    return len([password, user, user.contact, data, CARD]) / 0


def log_failures(log):
    """`log` is a logger of the standard library, of structlog or of loguru."""
    for name, (fail, _) in FAILURES.items():
        try:
            fail()
        except Exception:
            log.exception(f"event {name}")


def log_everything(log=None):
    log = log or logging.getLogger("shop.orders")
    for event, _ in EVENTS.values():
        event(log)
    log_failures(log)


def wsgi(environ, start_response):
    if environ["PATH_INFO"] == "/crash":
        log_everything()
        raise LookupError(f"crashed on {EMAIL}")
    start_response("200 OK", [])
    return []


async def asgi(scope, receive, send):
    if scope["type"] == "http":
        wsgi({"PATH_INFO": scope["path"]}, lambda *_: None)
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body"})
