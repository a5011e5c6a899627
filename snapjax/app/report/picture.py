"""One picture of a classified scan, with its legend."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from snapjax.app import colours
from snapjax.app.framing import long_axis
from snapjax.app.report.maps import TURN, oblique
from snapjax.app.report.render import daylight
from snapjax.app.report.sample import Classified, take_sample
from snapjax.io import ClassTable, atomic_write

DPI = 100
HEADER, FOOTER = 60, 70
PAPER, INK = "#141922", "#e8ecf2"


def save_picture(path: Path, points: Classified, *, title: str, names: Mapping[int, str]) -> None:
    """Write an oblique view as a PNG."""
    sample = take_sample([points])
    present = {code: ClassTable(dict(names)).name(code) for code in sorted(sample.counts)}
    palette = colours.class_colours(present)
    xyz, heading = sample.points.xyz, long_axis(sample.points.xyz) + TURN
    lit = colours.by_class(sample.points.classes, palette) * daylight(xyz, heading)[:, None]
    # Drawn at twice the size, so that edges come out smooth.
    large = oblique(xyz, zoom=2).paint(lit)
    image = np.asarray(Image.fromarray(large).reduce(2))
    width, height = max(image.shape[1] + 40, 1000), image.shape[0] + HEADER + FOOTER

    figure = Figure(figsize=(width / DPI, height / DPI), dpi=DPI, facecolor=PAPER)
    figure.figimage(image, xo=(width - image.shape[1]) // 2, yo=FOOTER)
    figure.text(0.5, 1 - HEADER / height / 2, title, ha="center", va="center", size=15, color=INK, parse_math=False)
    legend = figure.legend(
        [Patch(color=colour) for colour in palette.values()],
        list(present.values()),
        loc="lower center",
        ncols=7,
        frameon=False,
        labelcolor=INK,
        fontsize=13,
        handlelength=1,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png")
