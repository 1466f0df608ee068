"""A rise in blocks alerts whatever the flags do, and so does a pipeline that flags nearly all."""

import json

import pytest

from guardrail.console.alerts import parse_alert
from guardrail.spikes.reports import Counts
from guardrail.spikes.saving import Checkpoint, restored, rows
from tests.spikes.test_spikes import FLAG, START, Traffic, busy, first_format, tenant

SPIKE, ESCALATED = "GuardrailInjectionSpike", "GuardrailSpikeEscalated"
FLAGGED = "GuardrailMostlyFlagged"


def news(traffic):
    """The alerts since the last call, as they would be read from the topic."""
    alerts, traffic.alerts = [parse_alert(it.model_dump_json()) for it in traffic.alerts], []
    return [(each.name, each.status) for each in alerts]


def restart_without_blocks(traffic):
    """Restart from only those rows and fields that the first format had."""
    table = rows(traffic.detector, Checkpoint())
    head = json.loads(table[b"main/head"])
    kept = ("v", "bookmark", "series", "now", "hot_at", "reached", "alert")
    table[b"main/head"] = json.dumps({key: head[key] for key in kept}).encode()
    table = {key: value for key, value in table.items() if b"blocks" not in key}
    traffic.detector, _ = restored("main", traffic.settings, table.get)


def flagged_tenants(traffic, seconds, blocks):
    """Twenty tenants send 50 records a second each. All are flagged, but for `blocks` by tenant."""
    tenants = {tenant(number): 50 for number in range(20)}
    for _ in range(seconds):
        hits = []
        for who in tenants:
            blocked = blocks.get(who, 0) + int(traffic.rng.binomial(25, 0.02))
            hits += traffic.hits(blocked, who) + traffic.hits(50 - blocked, who, groups=FLAG)
        traffic.second(1000, hits, tenants)
    return traffic


@pytest.mark.parametrize("flagged", [0.2, 0.4, 0.7, 1])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_rise_in_blocks_opens_one_spike_whatever_share_is_flagged(flagged, restarts):
    traffic = Traffic().run(600, 20, 0.01, flagged)
    assert news(traffic) == [(FLAGGED, "firing")] * (flagged == 1)
    for seconds, share in ((30, 0.2), (300, 0.2), (180, 0.01)):
        if restarts:
            traffic.restart()
        traffic.run(seconds, 20, share, flagged)
        assert traffic.statuses[0] == "firing"
    firing, resolved = traffic.alerts
    assert (firing.name, firing.counted, resolved.id) == (SPIKE, "blocks", firing.id)
    assert list(firing.reasons) == ["role_hijack"]
    assert firing.baseline < 0.02


def test_one_tenants_blocks_are_seen_among_everyones_flags():
    traffic = flagged_tenants(Traffic(), 200, {})
    traffic.restart()
    _, alert = flagged_tenants(traffic, 30, {tenant(3): 5}).alerts
    assert (alert.scope, alert.counted, list(alert.tenants)) == ("tenants", "blocks", [tenant(3)])


def test_a_new_tenants_blocks_are_held_against_the_pipelines_blocks():
    traffic = flagged_tenants(Traffic(), 100, {})
    traffic.second(12, traffic.hits(12, tenant(99)), {tenant(99): 12})
    assert news(traffic) == [(FLAGGED, "firing"), (SPIKE, "firing")]


@pytest.mark.parametrize("restarts", [False, True])
def test_each_rise_in_blocks_escalates_a_spike_of_flags(restarts):
    traffic = Traffic().run(600, 20, 0.01).run(120, 20, 0.01, flagged=0.5)
    (spike,) = traffic.alerts
    ids = set()
    for _ in range(2):
        traffic.alerts.clear()
        for seconds, share in ((30, 0.3), (100, 0.3), (180, 0.01)):
            if restarts:
                traffic.restart()
            traffic.run(seconds, 20, share, flagged=0.5)
        assert {(each.escalates, each.counted) for each in traffic.alerts} == {(spike.id, "blocks")}
        ids |= {each.id for each in traffic.alerts}
        assert news(traffic) == [(ESCALATED, "firing"), (ESCALATED, "resolved")]
    assert len(ids - {spike.id}) == 2
    assert news(traffic.run(180, 20, 0.01)) == [(SPIKE, "resolved")]


def test_flags_that_keep_a_spike_of_blocks_open_do_not_hide_the_next_one():
    traffic = Traffic().run(600, 20, 0.01).run(30, 20, 0.3).run(300, 20, 0.01, flagged=0.5)
    assert news(traffic) == [(SPIKE, "firing")]
    assert news(traffic.run(30, 20, 0.3, flagged=0.5)) == [(ESCALATED, "firing")]
    assert news(traffic.run(61, 0, 0)) == [(ESCALATED, "resolved"), (SPIKE, "resolved")]


def test_blocks_that_rise_within_a_greater_rise_of_flags_are_named():
    traffic = Traffic().run(600, 200, 0.001).run(30, 200, 0.05, flagged=0.5)
    assert news(traffic) == [(SPIKE, "firing"), (ESCALATED, "firing")]


@pytest.mark.parametrize("usually_flagged", [0, 0.02, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_an_attack_that_is_mostly_blocked_is_one_alert(usually_flagged, seed):
    traffic = Traffic(seed).run(600, 20, 0.002, usually_flagged)
    traffic.run(300, 20, 0.3, usually_flagged + 0.03).run(180, 20, 0.002, usually_flagged)
    assert news(traffic) == [(SPIKE, "firing"), (SPIKE, "resolved")]


@pytest.mark.parametrize(
    ("rate", "share", "flagged"), [(2, 0.05, 0.5), (50, 0.01, 0.7), (500, 0.3, 0.1), (5, 0.02, 1)]
)
def test_steady_traffic_opens_no_spike_however_much_is_flagged(rate, share, flagged):
    traffic = Traffic().run(3600, rate, share, flagged)
    assert news(traffic) == [(FLAGGED, "firing")] * (flagged == 1)


def test_a_relay_that_begins_to_tell_of_its_usual_blocks_raises_nothing():
    traffic = Traffic()
    traffic.tells_of_blocks = False
    traffic.run(600, 20, 0.2)
    traffic.tells_of_blocks = True
    assert traffic.run(600, 20, 0.2).alerts == []


def test_counts_that_do_not_tell_of_blocks_still_open_a_spike_and_are_not_taken_for_flags():
    traffic = Traffic()
    traffic.tells_of_blocks = False
    traffic.run(300, 20, 0.01).run(120, 20, 1).run(180, 20, 0.01)
    assert news(traffic) == [(SPIKE, "firing"), (SPIKE, "resolved")]


def test_positions_of_blocks_that_name_no_hit_are_ignored():
    stretch = {"records": 300, "blocks": {"7": False, "-1": True}}
    counts = {"kind": "counts", "pipeline": "main", "at": START * 1000, "stretches": [stretch]}
    assert Traffic().detector.take(Counts.model_validate_json(json.dumps(counts)), START) == []


def test_baselines_without_blocks_soon_have_them():
    traffic = Traffic().run(600, 20, 0.01, flagged=1)
    restart_without_blocks(traffic)
    traffic.alerts.clear()
    traffic.run(15, 20, 0.01, flagged=1).run(10, 20, 0.5, flagged=1)
    assert news(traffic) == [(FLAGGED, "firing"), (SPIKE, "firing")]


def test_a_tenant_whose_blocks_were_usual_raises_nothing_when_blocks_start_cold():
    traffic = busy(Traffic(), 300, {tenant(99): 2})
    # By now its share has become the new normal.
    for _ in range(70):
        traffic.now += 49
        busy(traffic, 1, {tenant(99): 100})
    busy(traffic, 200, {tenant(99): 2})
    assert traffic.detector.open_alerts == []
    restart_without_blocks(traffic)
    traffic.alerts.clear()
    assert busy(busy(traffic, 5, {}), 200, {tenant(99): 2}).alerts == []


def test_a_spike_that_the_first_format_saved_can_be_escalated_and_resolves():
    traffic = Traffic()
    traffic.detector, _ = first_format()
    traffic.now, traffic.offset = int(traffic.detector.now), 200_000
    traffic.run(20, 20, 0).run(10, 20, 0.5).run(61, 0, 0)
    assert news(traffic) == [(ESCALATED, "firing"), (ESCALATED, "resolved"), (SPIKE, "resolved")]


@pytest.mark.parametrize("rate", [0.3, 5, 1000])
def test_a_mostly_flagged_pipeline_alerts_from_its_start_until_it_is_mended(rate):
    traffic = Traffic().run(900, rate, 0, flagged=0.97)
    traffic.restart()
    (firing,) = traffic.run(900, rate, 0, flagged=0.97).alerts
    assert firing.flagged >= 0.9 * firing.records >= 180
    assert list(firing.reasons) == ["learned_model"]
    _, resolved = traffic.run(400, rate, 0, flagged=0.01).alerts
    assert (resolved.name, resolved.status, resolved.id) == (FLAGGED, "resolved", firing.id)


def test_a_share_that_hovers_at_the_threshold_is_one_alert():
    assert news(Traffic().run(3600, 5, 0, flagged=0.89)) == [(FLAGGED, "firing")]


def test_a_pipeline_that_blocks_nearly_everything_from_its_start_is_mostly_flagged():
    assert news(Traffic().run(300, 20, 0.95)) == [(FLAGGED, "firing")]


def test_a_flood_that_outlasts_its_spike_is_mostly_flagged():
    traffic = Traffic().run(60, 5, 0).run(7200, 5, 1)
    assert news(traffic) == [(SPIKE, "firing"), (SPIKE, "resolved"), (FLAGGED, "firing")]


def test_a_few_flags_a_flood_of_blocks_or_a_past_day_are_not_mostly_flagged():
    assert Traffic().run(30, 5, 0, flagged=1).alerts == []
    assert news(Traffic().run(60, 20, 0).run(300, 200, 0.99)) == [(SPIKE, "firing")]
    assert Traffic().run(300, 20, 0, flagged=1, lag=3600).alerts == []
    assert Traffic(flagged_share=1).run(300, 20, 0, flagged=0.95).alerts == []


def test_mostly_flagged_outlasts_an_attack_and_a_pause_but_not_a_long_silence():
    traffic = Traffic().run(60, 20, 0, flagged=1).run(200, 200, 0.9, flagged=1).run(200, 0, 0)
    assert (FLAGGED, "resolved") not in news(traffic)
    assert news(traffic.run(101, 0, 0)) == [(FLAGGED, "resolved")]
    assert news(traffic.run(5, 20, 0, flagged=1)) == []


def test_mostly_flagged_is_repeated_each_day_under_its_id():
    traffic = Traffic()
    for _ in range(2 * 24 * 30 + 10):
        traffic.now += 119
        traffic.run(1, 300, 0, flagged=1)
    assert traffic.statuses == ["firing"] * 3
    assert len({(each.id, each.started_at) for each in traffic.alerts}) == 1
