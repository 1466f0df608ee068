"""The rows for jobs and for the HTTP API."""

from dashboards.layout import Row, chart
from dashboards.queries import WORKER, quantile, rate

_JOBS = (
    chart(
        "Jobs",
        "PDF redactions and claim checks that ended, a second.",
        "ops",
        {"{{kind}} {{outcome}}": rate("jobs_total", "kind, outcome", scope=WORKER)},
    ),
    chart(
        "Job time",
        "How long a job takes, whether it is done or fails.",
        "s",
        {
            "{{kind}} median": quantile(0.5, "job_seconds", "kind", WORKER),
            "{{kind}} p95": quantile(0.95, "job_seconds", "kind", WORKER),
        },
    ),
)

_CLAIMS = (
    chart(
        "Claims by finding",
        "Claims checked against their evidence, a second, whichever pipeline is chosen above.",
        "cps",
        {"{{finding}}": rate("claims_total", "finding", scope=WORKER)},
    ),
    chart(
        "Responses drawn for a claim check",
        "Records drawn a second. Only those that were sent are checked.",
        "rps",
        {"{{outcome}}": rate("claim_samples_total", "outcome")},
        absent="No pipeline has claims set",
    ),
)

_HTTP = (
    chart(
        "HTTP requests by route",
        "Requests answered a second.",
        "reqps",
        {"{{route}}": rate("http_requests_total", "route", scope=WORKER)},
    ),
    chart(
        "HTTP requests by status",
        "A blocked input is not an error: look for it under the pipeline `http.<policy>`.",
        "reqps",
        {"{{code}}": rate("http_requests_total", "code", scope=WORKER)},
    ),
    chart(
        "HTTP response time",
        "The time that a caller waits for us, less the network.",
        "s",
        {
            "{{route}} median": quantile(0.5, "http_request_seconds", "route", WORKER),
            "{{route}} p99": quantile(0.99, "http_request_seconds", "route", WORKER),
        },
    ),
)

ROWS = (Row("Jobs", [_JOBS, _CLAIMS]), Row("HTTP", [_HTTP]))
