"""Imports point one way: down the table in docs/architecture.md."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "snapjax"
LAYERS = [
    "__init__ __main__", "app", "jobs classifier", "learning transformer", "model", "store", "survey",
    "methods", "labelling", "pretrained", "training", "nn", "datasets", "simulation", "io", "geometry",
    "points progress devices heap", "errors",
]  # fmt: skip
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
ARRAY_CORE = {"methods", "pretrained", "labelling", "training", "nn", "geometry"}


def imports():
    """Each part of the package with each other part that it imports, inside functions too."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    top, *rest = f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".").split(".")
                    assert top != "experiments", path
                    if top == "snapjax" and rest and rest[0] in DEPTH and rest[0] != part:
                        yield part, rest[0]


def test_every_part_has_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} <= set(DEPTH)


def test_imports_point_down():
    found = set(imports())
    assert ("model", "labelling") in found
    assert [(part, other) for part, other in found if DEPTH[other] <= DEPTH[part]] == []
    assert [(part, other) for part, other in found if part in ARRAY_CORE and other in ("io", "datasets")] == []
