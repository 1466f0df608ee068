"""One name means one thing, and whatever others use states its contract."""

import ast
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "guardrail"
MODULES = {path: ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}
CLASSES = [
    (path, node)
    for path, module in MODULES.items()
    for node in module.body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
]


def test_no_two_classes_share_a_name():
    counts = Counter(node.name for _, node in CLASSES)
    assert [name for name, count in counts.items() if count > 1] == []


def test_each_package_and_each_class_that_others_use_has_a_docstring():
    imported = {
        each.name
        for module in MODULES.values()
        for node in ast.walk(module)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("guardrail")
        for each in node.names
    }
    packages = [(path, it) for path, it in MODULES.items() if path.name == "__init__.py"]
    used = [(path, node) for path, node in CLASSES if node.name in imported]
    bare = [(path, node) for path, node in packages + used if not ast.get_docstring(node)]
    assert [f"{path.relative_to(SOURCE)} {getattr(node, 'name', '')}" for path, node in bare] == []
