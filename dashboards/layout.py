"""Grafana's JSON, from rows of panels."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dashboards.queries import WORKER

Json = dict[str, Any]

_DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
_COLUMNS = 24
_STAT_HEIGHT = 4
_CHART_HEIGHT = 8
_COLOURS = {
    "green": "pass|done|clean|caught|confirmed|delivered|sent|applied",
    "yellow": "flag",
    "red": "block|failed|leak|leaked|refused|contradicted",
    "purple": "unreadable",
}


class Row(NamedTuple):
    """The panels of a line share its width."""

    title: str
    lines: Sequence[Sequence[Json]]


def stat(
    title: str,
    description: str,
    unit: str,
    query: str,
    red_from: float | None = None,
    absent: str = "No data",
) -> Json:
    panel = _panel("stat", title, description, unit, {"": query}, instant=True)
    steps: list[Json] = [{"color": "text" if red_from is None else "green", "value": None}]
    if red_from is not None:
        steps.append({"color": "red", "value": red_from})
    panel["fieldConfig"]["defaults"] |= {
        "color": {"mode": "thresholds"},
        "thresholds": {"mode": "absolute", "steps": steps},
        "noValue": absent,
        # Nothing measured must not look like all is well.
        "mappings": [
            {"type": "special", "options": {"match": "null", "result": {"color": "text"}}}
        ],
    }
    panel["options"] = {"reduceOptions": {"calcs": ["lastNotNull"]}, "graphMode": "none"}
    return panel


def bars(title: str, description: str, unit: str, queries: Mapping[str, str]) -> Json:
    """One bar for each series, as it stands at the end of the time range."""
    panel = _panel("bargauge", title, description, unit, queries, instant=True)
    panel["fieldConfig"]["defaults"]["color"] = {"mode": "fixed", "fixedColor": "blue"}
    panel["options"] = {
        "reduceOptions": {"calcs": ["lastNotNull"]},
        "orientation": "horizontal",
        "displayMode": "basic",
    }
    return panel


def chart(
    title: str, description: str, unit: str, queries: Mapping[str, str], absent: str = "No data"
) -> Json:
    """`queries` are by legend."""
    panel = _panel("timeseries", title, description, unit, queries, instant=False)
    panel["fieldConfig"]["defaults"] |= {
        "color": {"mode": "palette-classic"},
        "custom": {"drawStyle": "line", "lineWidth": 1, "fillOpacity": 0, "showPoints": "auto"},
        "noValue": absent,
    }
    panel["fieldConfig"]["overrides"].append(
        _override(".* (lower|upper|baseline)", "custom.lineStyle", {"fill": "dash", "dash": [6, 6]})
    )
    panel["options"] = {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    return panel


def dashboard(uid: str, title: str, description: str, rows: Sequence[Row]) -> Json:
    return {
        "uid": uid,
        "title": title,
        "description": description,
        "tags": ["guardrail"],
        "schemaVersion": 39,
        "editable": False,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "links": [
            {
                "type": "dashboards",
                "title": "Guardrail",
                "tags": ["guardrail"],
                "includeVars": True,
                "keepTime": True,
            }
        ],
        "templating": {
            "list": [
                {
                    "type": "datasource",
                    "name": "datasource",
                    "label": "Data source",
                    "query": "prometheus",
                },
                _variable("job", '{__name__=~"guardrail_.+"}'),
                _variable("instance", '{__name__=~"guardrail_.+", job=~"$job"}'),
                _variable("pipeline", f"guardrail_records_total{{{WORKER}}}"),
            ]
        },
        "panels": [{"id": number, **panel} for number, panel in enumerate(_placed(rows), 1)],
    }


def _panel(
    kind: str, title: str, description: str, unit: str, queries: Mapping[str, str], instant: bool
) -> Json:
    targets = [
        {
            "refId": chr(ord("A") + index),
            "datasource": _DATASOURCE,
            "expr": query,
            "legendFormat": legend,
            "instant": instant,
            "range": not instant,
        }
        for index, (legend, query) in enumerate(queries.items())
    ]
    # increase() extrapolates, which would show a count as 3.07.
    whole = {"decimals": 0} if instant and unit == "locale" else {}
    colours = [
        _override(names, "color", {"mode": "fixed", "fixedColor": colour})
        for colour, names in _COLOURS.items()
        if any(legend in ("{{action}}", "{{outcome}}", "{{finding}}") for legend in queries)
    ]
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": _DATASOURCE,
        "targets": targets,
        "fieldConfig": {"defaults": {"unit": unit, "min": 0, **whole}, "overrides": colours},
    }


def _override(names: str, key: str, value: Json) -> Json:
    return {
        "matcher": {"id": "byRegexp", "options": f"/^({names})$/"},
        "properties": [{"id": key, "value": value}],
    }


def _variable(label: str, selector: str) -> Json:
    return {
        "type": "query",
        "name": label,
        "label": label.capitalize(),
        "datasource": _DATASOURCE,
        "query": f"label_values({selector}, {label})",
        "refresh": 2,
        "sort": 1,
        "multi": True,
        "includeAll": True,
        "allValue": ".+",
        "current": {"text": "All", "value": "$__all"},
    }


def _placed(rows: Sequence[Row]) -> Iterator[Json]:
    top = 0
    for row in rows:
        heading = {"type": "row", "title": row.title, "collapsed": False, "panels": []}
        yield {**heading, "gridPos": {"x": 0, "y": top, "w": _COLUMNS, "h": 1}}
        top += 1
        for line in row.lines:
            height = _STAT_HEIGHT if line[0]["type"] == "stat" else _CHART_HEIGHT
            edges = [_COLUMNS * index // len(line) for index in range(len(line) + 1)]
            for panel, (left, right) in zip(line, itertools.pairwise(edges), strict=True):
                yield {**panel, "gridPos": {"x": left, "y": top, "w": right - left, "h": height}}
            top += height
