"""The source of the dashboards in grafana/. `python -m dashboards` writes them anew."""
