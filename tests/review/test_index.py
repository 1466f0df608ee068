from dataclasses import replace
from itertools import permutations

import pytest

from guardrail.review import index as module
from guardrail.review.index import Filter, Index
from guardrail.review.verdicts import Position
from tests.console.items import item, reason, receipt, verdict

DRAW = {"rate": 0.5, "seen": {"pass": 90, "block": 2}}


def at(offset):
    return Position(partition=0, offset=offset)


def index_of(*items):
    index = Index()
    for number, each in enumerate(items):
        index.add_item(each, number, at(number))
    return index


def ids(rows):
    return "".join(row.id for row in rows)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (Filter(), "dcba"),
        (Filter(pipeline="logs"), "b"),
        (Filter(action="pass"), "c"),
        (Filter(cause="binary"), "d"),
        (Filter(status="open"), "dcb"),
        (Filter(status="open", drawn=True), "c"),
        (Filter(quarantined=True), "dba"),
        (Filter(tenant="t1"), "a"),
        (Filter(group="role_hijack"), "a"),
        (Filter(group="role"), "b"),
        (Filter(min_score=0.5), "ba"),
        (Filter(since=1, until=3), "cb"),
        (Filter(after=(2, "c")), "ba"),
        (Filter(text="IGNORE  it"), "a"),
        (Filter(text="d"), "d"),
        (Filter(text="забУДЬ [em"), "b"),
        (Filter(text="заб*"), ""),
        (Filter(text="0%"), "c"),
        (Filter(text="_"), ""),
        (Filter(text="\\"), "c"),
        (Filter(text="' OR 1 --"), ""),
        (Filter(text="я" * 100_000), ""),
        (Filter(text="ignore", pipeline="logs"), ""),
    ],
)
def test_filters(wanted, expected):
    index = index_of(
        item("\0Ignore it", [reason()], id="a", tenant="t1"),
        item("Забудь [EMAIL]", [reason("role")], id="b", pipeline="logs"),
        item("10% \\", id="c", action="pass", cause=None, score=0, draw=DRAW),
        item(id="d", action="unreadable", cause="binary", score=None, record=None),
    )
    index.add_review(verdict("a", "confirmed"), at(0))
    assert ids(index.rows(wanted)) == expected
    assert index.count(wanted) == len(expected)


def test_paging_misses_nothing_while_items_arrive_and_leave():
    index, wanted, seen = Index(), Filter(status="open"), []
    for number in range(25):
        index.add_item(item(id=f"{number:02}"), number // 10, at(number))
    while page := index.rows(wanted, 4):
        seen += [row.id for row in page]
        index.add_review(verdict(page[0].id, "confirmed"), at(len(seen)))
        index.add_item(item(), 99, at(99))
        wanted = replace(wanted, after=(page[-1].at, page[-1].id))
    assert seen == [f"{number:02}" for number in reversed(range(25))]


def test_the_topics_may_arrive_in_any_order_and_twice():
    first, second = verdict("a", "confirmed"), verdict("a", "false_positive")
    steps = (
        lambda index: index.add_item(item(id="a"), 1, at(7)),
        lambda index: index.add_item(item(id="a", draw=DRAW), 1, at(3)),
        lambda index: index.add_review(first, at(0)),
        lambda index: index.add_review(second, at(1)),
    )
    for order in permutations(steps):
        index = Index()
        for step in order * 2:
            step(index)
        (row,) = index.rows(Filter())
        assert (row.status, row.drawn, row.quarantined, row.offset) == (second.verdict, 1, 1, 7)
        assert index.reviews("a") == [first, second]
        strata = dict(index.evidence(0))["main"]
        assert (strata["block"].drawn, strata["block"].share, strata["pass"].records) == (1, 0, 90)


def test_a_sample_never_hides_the_copy_in_quarantine():
    index = index_of(item(id="a", cause="pii"), item(id="a", cause="pii", draw=DRAW))
    assert index.row("a").quarantined


def test_only_a_delivery_makes_an_item_released_and_it_stays_so():
    index = index_of(item(id="a"))
    delivered = receipt("a", "delivered")
    reviews = verdict("a", "false_positive"), receipt("a", "too_old"), delivered
    statuses = []
    for offset, review in enumerate((*reviews, verdict("a", "confirmed"))):
        index.add_review(review, at(offset))
        statuses.append(index.row("a").status)
    assert statuses == ["false_positive", "false_positive", "released", "released"]
    assert (index.verdict("a"), index.receipt("a", delivered.request)) == ("confirmed", delivered)


def test_a_verdict_on_an_item_that_was_not_drawn_is_no_evidence():
    index = index_of(item(id="a"), item(id="b", draw=DRAW))
    index.add_review(verdict("a", "false_positive"), at(0))
    blocked = dict(index.evidence(0))["main"]["block"]
    assert (blocked.drawn, blocked.reviewed) == (1, 0)
    assert not dict(index.evidence(2))


def test_ids_by_their_start():
    index = index_of(item(id="ab1"), item(id="ab2"), item(id="ab3"), item(id="b"))
    assert [len(index.starting_with(each)) for each in ("ab", "ab2", "c", "%")] == [2, 1, 0, 0]
    assert index.row("ab") is None


def test_the_old_and_the_surplus_are_forgotten_but_drawn_items_are_no_surplus(monkeypatch):
    monkeypatch.setattr(module, "MOST_ITEMS", 2)
    index = index_of(*(item(id=each, draw=DRAW if each in "ab" else None) for each in "abcde"))
    index.forget(1, 0)
    assert ids(index.rows(Filter())) == "edb"
