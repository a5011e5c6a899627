"""Fills in the report's template. Jinja escapes every value, so names from users' files stay text."""

import base64
import io
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from snapjax.app import colours
from snapjax.app.report import maps
from snapjax.app.report.relief import TINTS, Relief, sketch_terrain
from snapjax.app.report.sample import DOUBTFUL, Classified, take_sample
from snapjax.io import ClassTable, atomic_write

LIBRARIES = ("snapjax", "jax", "flax", "scikit-learn", "laspy")


def write_report(
    path: Path,
    chunks: Iterable[Classified],
    *,
    title: str,
    names: Mapping[int, str],
    chosen_colours: Mapping[int, str] = {},
    facts: Mapping[str, str] = {},
    curves: Mapping[str, Sequence[float]] = {},
    seconds: Mapping[str, float] = {},
) -> None:
    """Write the report on a scan of any size, scored wherever the chunks carry the truth.

    `facts` are the rows of "How it was made". `curves` and `seconds` are the model's losses and timings, by stage.
    """
    sample = take_sample(chunks)
    table = ClassTable(dict(names))
    # Classes found only in the truth come last, so that the others look the same with and without it.
    palette = colours.class_colours({code: table.name(code) for code in sample.counts}, chosen_colours)
    palette |= {code: colours.GREY for code in sample.confusion.codes.tolist() if code not in palette}
    _write_page(
        path,
        "template.html",
        facts,
        title=title,
        sample=sample,
        names={code: table.name(code) for code in palette},
        palette=palette,
        maps=maps.draw_maps(sample.points, palette),
        relief=sketch_terrain(sample.points),
        verdicts={"wrong": maps.WRONG, "right": maps.RIGHT, "not scored": maps.NO_TRUTH},
        ramp=colours.CONFIDENCE,
        doubtful=DOUBTFUL,
        curves={stage: _curve(losses) for stage, losses in curves.items() if len(losses)},
        seconds=seconds,
    )


def write_terrain_report(path: Path, relief: Relief | None, *, title: str, kind: str, facts: Mapping[str, str]) -> None:
    _write_page(path, "terrain.html", facts, title=title, kind=kind, relief=relief)


def _write_page(path: Path, template: str, facts: Mapping[str, str], **values: Any) -> None:
    versions = [f"{name} {version(name)}" for name in LIBRARIES] + [f"Python {platform.python_version()}"]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    filters: dict = {"count": "{:,}".format, "percent": lambda share: f"{100 * share:.1f}", "embedded": _embedded}
    templates.filters |= filters
    facts = {name: text for name, text in facts.items() if text} | {"Report written by": ", ".join(versions)}
    page = templates.get_template(template).render(facts=facts, width=maps.WIDTH, tints=TINTS, **values)
    with atomic_write(path) as file:
        # A file name need not be valid Unicode.
        file.write(page.encode(errors="replace"))


def _curve(losses: Sequence[float]) -> str:
    figure = Figure(figsize=(4.6, 2.5), layout="constrained")
    axes = figure.add_subplot(xlabel="share of the stage (%)", ylabel="loss", xlim=(0, 100))
    axes.plot(np.linspace(0, 100, len(losses)), losses, color="#2563c9", marker="." if len(losses) < 20 else "")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ed")
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=160)
    return _address(stream, "png")


def _embedded(image: np.ndarray) -> str:
    # As PNGs the views come to 10 MB, which is too much to send by mail.
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, "webp", quality=90, method=2)
    return _address(stream, "webp")


def _address(image: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image.getvalue()).decode()}"
