"""The rows for the guard's own mistakes, and for spikes."""

from dashboards.layout import Json, Row, bars, chart, stat
from dashboards.queries import WORKER, greatest, rate, series, share, total

_UNREVIEWED = "No reviews yet"
# Every monitor worker serves the same figure, so workers are not added up.
_DRAWN = greatest("drawn_items", "job, pipeline, state")
_ESTIMATE = 'bound="estimate"'


def _interval(title: str, description: str, gauge: str) -> Json:
    return chart(
        title,
        f"{description} From randomly drawn items only; the dashed lines bound its interval.",
        "percentunit",
        {"{{pipeline}} {{bound}}": greatest(gauge, "pipeline, bound")},
        absent=_UNREVIEWED,
    )


def _leaked_canaries(by: str = "") -> str:
    return share(total("canaries_total", by, 'outcome="leaked"'), total("canaries_total", by))


_NOW = (
    stat(
        "False positives",
        "Estimated share of harmless records that are flagged or blocked, in the worst pipeline. "
        "Read it with its interval below.",
        "percentunit",
        f"max({series('false_positive_ratio', _ESTIMATE)})",
        absent=_UNREVIEWED,
    ),
    stat(
        "Misses",
        "Estimated share of injections that pass, in the worst pipeline. "
        "Read it with its interval below.",
        "percentunit",
        f"max({series('miss_ratio', _ESTIMATE)})",
        absent=_UNREVIEWED,
    ),
    stat(
        "Canaries leaked",
        "Share of synthetic values that the live policy let through, in the time range.",
        "percentunit",
        _leaked_canaries(),
        absent="No canaries",
    ),
    stat(
        "Suspected leaks",
        "Share of audited records that seem to hold PII, in the time range.",
        "percentunit",
        share(
            total("audited_records_total", where='outcome="leak"'),
            total("audited_records_total", where='outcome=~"clean|leak"'),
        ),
        red_from=0.05,
        absent="No audits",
    ),
    stat(
        "Open spikes",
        "Pipelines with an open spike alert.",
        "locale",
        f"sum({greatest('spike_open', 'job, pipeline')})",
        red_from=1,
    ),
)

_ESTIMATES = (
    _interval(
        "False-positive rate",
        "Share of harmless records that are flagged or blocked.",
        "false_positive_ratio",
    ),
    _interval("Miss rate", "Share of injections that pass.", "miss_ratio"),
    _interval("Wrong blocks", "Share of blocked records that are harmless.", "false_block_ratio"),
)

_REVIEWS = (
    chart(
        "Drawn items",
        "The random sample behind the estimates. Reviewing what waits narrows the intervals.",
        "short",
        {"{{state}}": f"sum by (state) ({_DRAWN})"},
    ),
    chart(
        "Draws",
        "Records drawn for review a second, by what the guard did with them.",
        "rps",
        {"{{action}}": rate("samples_total", "action")},
    ),
    bars(
        "Verdicts",
        "Counts in the time range. They include items that reviewers chose, so they are no rates.",
        "locale",
        {
            "all verdicts": total("reviews_total"),
            "wrong {{action}}": total("false_positives_total", "action"),
            "missed injection": total("missed_injections_total"),
        },
    ),
    bars(
        "Releases",
        "Requests to deliver or retry a quarantined record, in the time range.",
        "locale",
        {"{{outcome}}": total("releases_total", "outcome")},
    ),
)

_LEAKS = (
    bars(
        "Canaries leaked by type",
        "Share of each type's synthetic values that got through, in the time range.",
        "percentunit",
        {"{{type}}": _leaked_canaries("type")},
    ),
    bars(
        "Suspected leaks by type",
        "Audited records that seem to hold each type, in the time range. "
        "`guardrail quarantine alerts` lists their places.",
        "locale",
        {"{{type}}": total("leaks_total", "type")},
    ),
)

_CHECKS = (
    chart(
        "Canaries",
        "Synthetic values put through the live policy a second. None is published.",
        "cps",
        {"{{outcome}}": rate("canaries_total", "outcome")},
    ),
    chart(
        "Audits",
        "Published records drawn for audit a second. Only clean and leak were really rescanned.",
        "rps",
        {"{{outcome}}": rate("audited_records_total", "outcome")},
    ),
)

_ATTACKS = (
    chart(
        "Injection share",
        "Share of records with a new injection or block, lately and in the baseline before that.",
        "percentunit",
        {
            "{{pipeline}} {{window}}": greatest("injection_ratio", "pipeline, window"),
            "{{pipeline}} {{window}} blocks": greatest("block_ratio", "pipeline, window"),
        },
    ),
    chart(
        "Injection reasons",
        "Records that showed each feature group, for the groups that occur.",
        "rps",
        {"{{group}}": rate("injection_reasons_total", "group") + " > 0"},
        absent="None so far",
    ),
    chart(
        "Shadow blocks",
        "Records that only shadow mode kept from being blocked.",
        "rps",
        {"{{pipeline}}": rate("shadow_blocks_total", "pipeline")},
    ),
)

_MONITOR = (
    chart(
        "Spike alerts",
        "1 while a pipeline's alert is open.",
        "short",
        {
            "{{pipeline}} spike": greatest("spike_open", "pipeline"),
            "{{pipeline}} escalated": greatest("spike_escalated", "pipeline"),
            "{{pipeline}} mostly flagged": greatest("mostly_flagged", "pipeline"),
        },
    ),
    chart(
        "Tenants",
        "Tenants that have a baseline, of at most monitor.spikes.max_tenants.",
        "short",
        {"{{pipeline}}": greatest("tenants", "pipeline")},
    ),
    bars(
        "Alerts sent on",
        "Spikes that opened in the time range, and attempts to notify.",
        "locale",
        {
            "spikes": total("spikes_total"),
            "escalations": total("spike_escalations_total"),
            "notifications {{outcome}}": total("notifications_total", "outcome", scope=WORKER),
        },
    ),
    bars(
        "What the monitor did not see",
        "Counts in the time range. The figures above leave these out.",
        "locale",
        {
            "records too old for a spike": total("backlog_records_total"),
            "dropped {{kind}} writes": total("dropped_writes_total", "kind", scope=WORKER),
        },
    ),
)

ROWS = (
    Row("Overview", [_NOW]),
    Row("Reviews", [_ESTIMATES, _REVIEWS]),
    Row("Leakage", [_LEAKS, _CHECKS]),
    Row("Spikes", [_ATTACKS, _MONITOR]),
)
