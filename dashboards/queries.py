"""Pieces of PromQL that obey the dashboards' variables."""

WORKER = 'job=~"$job", instance=~"$instance"'
PIPELINE = f'{WORKER}, pipeline=~"$pipeline"'


def series(name: str, where: str = "", scope: str = PIPELINE) -> str:
    return f"guardrail_{name}{{{', '.join(filter(None, (scope, where)))}}}"


def rate(counter: str, by: str = "", where: str = "", scope: str = PIPELINE) -> str:
    return _sum(f"rate({series(counter, where, scope)}[$__rate_interval])", by)


def total(counter: str, by: str = "", where: str = "", scope: str = PIPELINE) -> str:
    """The increase over the time range that is shown."""
    return _sum(f"increase({series(counter, where, scope)}[$__range])", by)


def greatest(gauge: str, by: str, where: str = "") -> str:
    return f"max by ({by}) ({series(gauge, where)})"


def share(part: str, whole: str) -> str:
    """Absent, rather than zero or NaN, where there is no whole."""
    return f"{part} / ({whole} > 0)"


def quantile(level: float, histogram: str, by: str, scope: str = PIPELINE) -> str:
    buckets = rate(f"{histogram}_bucket", f"le, {by}", scope=scope)
    return f"histogram_quantile({level}, {buckets})"


def of_workers(expression: str) -> str:
    """For series such as `up`, which every other program in the same Prometheus has too."""
    return f'{expression} and on (job, instance) {{__name__=~"guardrail_.+", {WORKER}}}'


def _sum(expression: str, by: str) -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"
