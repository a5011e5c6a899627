"""The examples in the README and in docs/ are checked against the command line, and run on a small street."""

import doctest
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from snapjax import learning
from snapjax.app.cli.arguments import build_parser
from snapjax.jobs import classify

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = ["README", "commands", "datasets", "large-surveys", "model-format", "pretrained", "python", "surveyor", "terrain"]
WITH_DOCTESTS = [
    path for path in sorted((ROOT / "snapjax").rglob("*.py")) if ">>> " in path.read_text(encoding="utf-8")
]
TESTED_ELSEWHERE = {"demo", "label", "--scheduler", "--device", "paper"}


def examples(page):
    """Each block of Python as text, and each `snapjax` command as its words."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M):
        if language == "python":
            yield block
        elif language in ("sh", "bash"):
            lines = block.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("snapjax "))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for example in examples(page):
        if isinstance(example, list) and "--help" not in example:
            build_parser().parse_args(example)
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem in RUN], ids=lambda page: page.name)
def test_examples_run(page, street_files, command, monkeypatch):
    choose = learning.choose_settings

    def briefly(name, given, *rest):
        """Training has its own tests, and would take minutes here. An example that asks for a few steps gets them."""
        return choose(name, given if given.get("steps", 1600) <= 10 else given | {"steps": 0}, *rest)

    for module in (learning, classify):
        monkeypatch.setattr(module, "choose_settings", briefly)
    skipped = shutil.ignore_patterns("" if page.stem == "model-format" else "model")
    shutil.copytree(street_files, ".", ignore=skipped, dirs_exist_ok=True)

    found, names = list(examples(page)), {}
    assert found
    for example in found:
        if isinstance(example, str):
            exec(example, names)
        elif not TESTED_ELSEWHERE & set(example):
            assert command(*example)


@pytest.mark.parametrize("path", WITH_DOCTESTS, ids=lambda path: path.name)
def test_doctests_run(path):
    failed, attempted = doctest.testmod(import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)))
    assert attempted
    assert not failed
