from pathlib import Path

from dashboards.boards import files

for name, text in files().items():
    Path(__file__).with_name("grafana").joinpath(name).write_text(text, newline="\n")
