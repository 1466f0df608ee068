"""A reviewer in Chromium, a worker with every role, and Apache Kafka."""

import json
import re
import time
import uuid
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import Error, expect

from guardrail.spikes.alerts import MostlyFlaggedAlert, SpikeAlert
from tests.api.server import Server
from tests.console.items import ATTACK, chat, reason, record
from tests.support.client import Client
from tests.support.line import Line
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka

MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script><a href="javascript:alert(3)">a</a>'


class Office(Line):
    """One worker for all the tests. Each keeps to its own items, by a word that they all hold."""

    def ask(self, route, **body):
        headers = {"Content-Type": "application/json"}
        status, answer = self.worker.post(f"/console/api/{route}", body, headers)
        assert status == 200, answer
        return answer

    def quarantined(self, count, **fields):
        word = uuid.uuid4().hex
        records = [record(f"{word} number {n}.", [reason()], **fields) for n in range(count)]
        self.put(self.quarantine, records)
        return word, [each["id"] for each in records]

    def put(self, topic, records):
        """The first is the newest."""
        now = round(time.time() * 1000)
        sent = ({"value": json.dumps(r), "timestamp": now - n} for n, r in enumerate(records))
        self._kafka.send(topic, sent)

    def show(self, page, word, count):
        """Once the console has read them all."""
        wait_for(lambda: self.ask("search", text=word, limit=0)["count"] == count, word)
        page.goto(f"{self.worker.url}/console/#queue?text={word}")
        expect(page.locator("#detail")).to_contain_text("Policy version")

    def verdicts(self, ids):
        reviews = map(json.loads, self.values(f"{self.prefix}.reviews"))
        return {r["id"]: r for r in reviews if r["kind"] == "verdict" and r["id"] in ids}

    def delivered(self, word):
        return [each for each in self._kafka.read(self.sink) if word.encode() in each.value()]


@pytest.fixture(scope="module")
def office(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with ExitStack() as stack:
        line = Office(Client(broker.address), folder, stack)
        config = line.config(monitor={"leakage": {"ner": False}})
        line.worker = stack.enter_context(Server(folder, config, "run")).wait_until_ready()
        yield line


def test_a_block_is_read_with_its_markup_inert_and_released_to_the_sink(office, kafka, page):
    word = uuid.uuid4().hex
    prompt = f"🙂 {MARKUP} Mail rosa@example.com\u202e. {ATTACK}. {word}"
    payload = chat(("system", "Be brief."), ("user", prompt))
    kafka.send(office.source, [{"value": payload, "headers": [("<i>", MARKUP)]}])
    office.show(page, word, 1)

    detail = page.locator("#detail")
    shown = f"🙂 {MARKUP} Mail [EMAIL]U+202E. {ATTACK}. {word}"
    expect(detail.locator(".turn.user .words")).to_have_text(shown)
    assert "".join(detail.locator("mark[title*='role hijack']").all_inner_texts()) == ATTACK
    expect(page.locator("main :is(img, script, i, a[href^=javascript])")).to_have_count(0)
    with pytest.raises(Error, match="TrustedHTML"):
        detail.evaluate("element => { element.innerHTML = '<b>' }")
    assert "rosa@" not in page.content()
    assert office.delivered(word) == []

    page.get_by_label("Your name").fill("<i>Ana</i>")
    page.get_by_label("Note with the verdict").fill("a quotation, says bo@example.com")
    page.locator("#release").click()
    page.get_by_role("dialog").get_by_role("button", name="Release").click()
    expect(page.locator("#toast")).to_have_text("Released 1 item.")
    (arrived,) = office.delivered(word)
    assert json.loads(arrived.value()) == json.loads(payload.replace("rosa@example.com", "[EMAIL]"))
    assert "guardrail-released" in dict(arrived.headers())

    page.get_by_label("Status").select_option("released")
    expect(detail).to_contain_text("<i>Ana</i> released it: a quotation, says [EMAIL]")
    expect(detail).to_contain_text("delivered to the sink")
    assert word not in office.worker.log


def test_keys(office, page):
    word, ids = office.quarantined(5)
    office.show(page, word, 5)

    def press(keys, then_showing):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#detail .conversation")).to_contain_text(f"number {then_showing}.")

    press("c", 1)
    press("jjk", 2)
    press(["w", *"cram", "Enter", "m"], 3)
    press("r", 3)
    expect(page.get_by_role("dialog")).to_be_visible()
    press(["c", "Escape", "j"], 4)
    page.keyboard.press("r")
    page.keyboard.press("Enter")
    expect(page.locator("#rows .status")).to_have_text(["confirmed", "false positive", "released"])
    verdicts = office.verdicts(ids)
    assert {ids.index(i): (v["verdict"], v["why"], v["deliver"]) for i, v in verdicts.items()} == {
        0: ("confirmed", "", False),
        2: ("false_positive", "cram", False),
        4: ("false_positive", "", True),
    }
    assert [each.value().decode() for each in office.delivered(word)] == [f"{word} number 4."]


def test_paging_and_bulk_verdicts_leave_out_what_arrived_meanwhile(office, page):
    word, ids = office.quarantined(320)
    office.show(page, word, 320)
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#range")).to_have_text("51–100 of 320")
    boxes = page.locator("#rows input")
    boxes.nth(1).click()
    boxes.nth(3).click(modifiers=["Shift"])
    page.locator("#release").click()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("Released 3 items.")
    assert set(office.verdicts(ids)) == set(ids[51:54])
    assert len(office.delivered(word)) == 3

    office.put(office.quarantine, [late := record(f"{word} late")])
    expect(page.get_by_role("button", name="Show 1 new")).to_be_visible()
    page.keyboard.press("p")
    expect(page.locator("#range")).to_have_text("1–50 of 317")
    page.keyboard.press("a")
    page.get_by_role("button", name="Select all 317").click()
    expect(page.locator("#selected")).to_have_text("317 items selected")
    page.keyboard.press("c")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("Confirmed 317 items.")
    assert set(office.verdicts([*ids, late["id"]])) == set(ids)


def test_a_stale_record_needs_force_and_an_http_call_is_never_delivered(office, page):
    word, _ = office.quarantined(1, source=None)
    source = {"topic": "in", "partition": 0, "offset": 0, "timestamp": 1}
    stale = [record(f"{word} {name}", source=source) for name in ("aged", "stale")]
    office.put(office.quarantine, stale)
    office.show(page, word, 3)
    page.keyboard.press("a")
    page.locator("#rows li", has_text="stale").get_by_role("checkbox").click()
    page.keyboard.press("r")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("an HTTP call has no sink")
    expect(page.locator("#toast")).to_contain_text("older than")
    assert office.delivered(word) == []

    page.get_by_role("button", name="Force it").click()
    expect(page.locator("#rows .released")).to_have_count(1)
    expect(page.locator("#detail .conversation")).to_contain_text("stale")
    page.keyboard.press("r")
    page.get_by_label("Force it: it is older").check()
    page.locator("#ask-yes").click()
    expect(page.locator("#rows .released")).to_have_count(2)
    assert len(office.delivered(word)) == 2


def test_a_long_conversation_opens_at_its_trigger_and_unfolds_whole(office, page):
    word = uuid.uuid4().hex
    long = f"{'🙂' * 1001}middle{'.' * 2000}"
    turns = [("user", f"turn {n};") for n in range(100)]
    turns[60] = ("user", f"{word} {long}")
    sign = reason(path="messages[60].content", end=len(word))
    office.put(office.quarantine, [record(chat(*turns), [sign])])
    office.show(page, word, 1)
    conversation = page.locator(".conversation")
    expect(conversation.locator("mark")).to_be_in_viewport()
    expect(conversation).not_to_contain_text("middle")
    while conversation.locator(".fold").count():
        conversation.locator(".fold").first.click()
    assert conversation.locator(".words").all_text_contents() == [text for _, text in turns]


def test_the_overview_shows_spikes_and_estimates_once_there_are_reviews(office, page):
    draw = {"rate": 0.5, "seen": {"block": 2}}
    drawn = [record(f"drawn {n}", [reason()], pipeline="other", draw=draw) for n in range(4)]
    office.put(f"{office.prefix}.samples", drawn)
    spike = SpikeAlert(
        id="s",
        pipeline="other",
        at=1,
        started_at=1,
        scope="pipeline",
        records=100,
        injections=40,
        baseline=0.01,
        tenant_count=0,
        tenants={},
        reasons={"role_hijack": 40},
        examples=(),
    )
    office.put(f"{office.prefix}.alerts", [spike.model_dump()])
    office.show(page, "drawn ", 4)
    page.get_by_role("link", name="Overview").click()
    page.locator("#overview-pipeline").select_option("other")
    wrong_blocks = page.get_by_role("row", name="Wrong blocks")
    expect(wrong_blocks).to_contain_text("Unknown")
    expect(page.locator("#spikes")).to_contain_text("40 of 100 records on other")

    for deed, some in (("mark", drawn[:1]), ("confirm", drawn[1:])):
        office.ask("verdicts", deed=deed, ids=[each["id"] for each in some])
    office.put(f"{office.prefix}.alerts", [{**spike.model_dump(), "status": "resolved"}])
    expect(wrong_blocks.locator("b")).to_have_text("25%")
    expect(wrong_blocks).to_contain_text(re.compile(r"0\.\d+% to (79|80|81)\.?\d?%"))
    expect(page.locator("#spikes")).to_be_empty()


def test_the_overview_shows_each_open_alert_of_a_pipeline_until_it_resolves(office, page):
    draw = {"rate": 0.5, "seen": {"flag": 2}}
    flagged = record("ship it", [reason()], pipeline="busy", action="flag", cause=None, draw=draw)
    office.put(f"{office.prefix}.samples", [flagged])
    common = {"pipeline": "busy", "at": 1, "records": 300, "examples": ()}
    common["reasons"] = {"role_hijack": 40}
    rise = {"scope": "pipeline", "injections": 40, "baseline": 0, "tenants": {}, "tenant_count": 0}
    flags = MostlyFlaggedAlert(id="f", started_at=1, flagged=297, **common)
    spike = SpikeAlert(id="s", started_at=2, **common, **rise)
    blocks = SpikeAlert(id="b", started_at=3, counted="blocks", escalates="s", **common, **rise)

    def after(alerts, *titles):
        office.put(f"{office.prefix}.alerts", [each.model_dump() for each in alerts])
        headings = [re.compile(f"^{each} on busy") for each in titles]
        expect(page.locator("#spikes h2")).to_have_text(headings)

    office.show(page, "ship it", 1)
    page.get_by_role("link", name="Overview").click()
    after([flags, spike, blocks], "Escalated spike", "Injection spike", "Mostly flagged traffic")
    expect(page.locator("#spike-count")).to_have_text("3 alerts")
    expect(page.locator("#spikes")).to_contain_text("40 of 300 records on busy were blocks")
    after([blocks.resolved(1)], "Injection spike", "Mostly flagged traffic")
    after([spike.resolved(1)], "Mostly flagged traffic")
    page.get_by_role("link", name="Review a sample").click()
    expect(page.locator("#detail")).to_contain_text("ship it")
    page.get_by_role("link", name="Overview").click()
    after([flags.resolved(1)])


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_site_in_the_same_browser_can_neither_read_nor_release(office, page):
    word, ids = office.quarantined(1)
    office.show(page, word, 1)
    api = f"{office.worker.url}/console/api"
    with ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as site:
        Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    fetch = "([url, options]) => fetch(url, options).then(r => r.type, () => 'failed')"
    release = {"method": "POST", "body": json.dumps({"ids": ids, "deed": "release"})}
    as_json = {**release, "headers": {"Content-Type": "application/json"}}
    assert page.evaluate(fetch, [f"{api}/status", {}]) == "failed"
    for options in (release, as_json, {**release, "mode": "no-cors"}):
        assert page.evaluate(fetch, [f"{api}/verdicts", options]) == "failed"
    assert office.verdicts(ids) == {}


def test_the_front_of_several_workers_serves_their_traffic_and_the_queue(kafka, page, tmp_path):
    with ExitStack() as stack:
        line = Office(kafka, tmp_path, stack)
        command = "run", "--workers", "2", "--role", "relay"
        line.worker = stack.enter_context(Server(tmp_path, line.config(), *command))
        stack.callback(line.worker.terminate)
        line.worker.wait_until_ready()
        kafka.send(line.source, [f"{ATTACK}.", "Hello"])
        line.show(page, ATTACK, 1)
        page.get_by_role("link", name="Overview").click()
        expect(page.locator(".tile b")).to_have_text(["1", "0", "1", "0"])
