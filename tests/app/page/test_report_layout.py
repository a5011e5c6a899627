"""The report in real browsers."""

import numpy as np
import pytest

from snapjax.app.cli import main
from snapjax.app.report import Classified, write_report

A4_LESS_MARGINS = 718


@pytest.mark.parametrize("width", [390, A4_LESS_MARGINS])
def test_no_table_is_cut_off(new_page, tmp_path, width):
    random = np.random.default_rng(0)
    truth, classes = random.integers(2, 16, (2, 1_500_000))
    xyz = np.full((len(truth), 3), np.nan)
    write_report(tmp_path / "report.html", [Classified(xyz, classes, np.ones(len(xyz)), truth)], title="a", names={})
    page = new_page(size=(width, 800))
    page.goto((tmp_path / "report.html").as_uri())
    is_cut = "(cell) => cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth + 1"
    assert page.locator("th, td").count() > 300
    assert (
        page.locator("th, td").evaluate_all(f"(cells) => cells.filter({is_cut}).map((cell) => cell.textContent)") == []
    )


def test_a_class_has_the_colour_that_it_has_in_the_page(new_page, server, yard, tmp_path):
    server.teach()
    server.act("change-class", name="tree", to={"name": "tree", "colour": "#123456", "key": "3"})
    server.save()
    out, report = server.folder / "out.laz", tmp_path / "report.html"
    assert main([*map(str, ["evaluate", out, "--truth", server.clicks, "--report", report])]) == 0
    page = new_page()
    page.goto(report.as_uri())
    for each in server.state()["classes"]:
        swatch = page.locator(".key", has_text=each["name"]).first.locator("i")
        assert each["colour"] in swatch.get_attribute("style")
