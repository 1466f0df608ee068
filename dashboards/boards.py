"""Which rows each dashboard has."""

import json

from dashboards import quality, services, traffic
from dashboards.layout import dashboard


def files() -> dict[str, str]:
    boards = (
        dashboard(
            "guardrail-traffic",
            "Guardrail / Traffic and health",
            "What flows through the pipelines, and whether the workers keep up.",
            traffic.ROWS + services.ROWS,
        ),
        dashboard(
            "guardrail-quality",
            "Guardrail / Detection quality",
            "How often the guard is wrong, and whether it is under attack.",
            quality.ROWS,
        ),
    )
    return {f"{board['uid']}.json": json.dumps(board, indent=2) + "\n" for board in boards}
