"""A model in each format, from a simulated street, beside the labels that it gave.

The arrays of format 2 were compressed afterwards, to keep the repository small.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import snapjax
from snapjax.points import CHANNELS

RELEASED = Path(__file__).parent / "released"
SCAN = RELEASED / "format-1" / "scan.laz"
MODELS = sorted(RELEASED.glob("format-*/*.model"))
AGREEMENT = 0.999


@pytest.fixture(params=MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def released(request):
    return request.param


def test_it_gives_the_labels_that_it_gave(released):
    classes, _ = snapjax.load(released).predict(SCAN)
    assert (classes == np.loadtxt(released.with_suffix(".labels"))).mean() >= AGREEMENT


def test_it_opens_whole_and_is_saved_in_the_present_format(released, tmp_path):
    model, saved = snapjax.load(released), json.loads((released / "model.json").read_text())
    assert saved["settings"].items() <= asdict(model.extractor.settings).items()
    assert (model.extractor.learned.curves, model.learned_from) == (saved["curves"], saved["learned_from"])
    assert len(model.clicks.codes) == len((released / "clicks.csv").read_text().splitlines()) - 1

    model.save(tmp_path / "copy")
    copy = snapjax.load(tmp_path / "copy")
    assert (copy.digest, copy.grid, copy.clicks.table) == (model.digest, model.grid, model.clicks.table)
    np.testing.assert_equal(copy.head.arrays(), model.head.arrays())


def test_it_is_fitted_again_in_its_own_folder(tmp_path):
    original = RELEASED / "format-1" / "scene.model"
    folder = shutil.copytree(original, tmp_path / "model")
    model = snapjax.load(folder)
    model.fit(SCAN, (model.clicks.xyz[::2], model.clicks.codes[::2])).save(folder)
    np.testing.assert_equal(snapjax.load(folder).head.arrays(), model.head.arrays())
    assert (folder / "earlier-heads" / "1" / "head.npz").read_bytes() == (original / "head.npz").read_bytes()
    assert (folder / "model.json").read_bytes() == (original / "model.json").read_bytes()


@pytest.mark.parametrize("channels", [{}, dict.fromkeys(CHANNELS, np.zeros(6000))])
def test_format_1_cannot_estimate_a_missing_or_dead_channel_and_says_so(small_street, channels):
    with pytest.raises(snapjax.SnapjaxError, match="has no intensity"):
        snapjax.load(RELEASED / "format-1" / "scene.model").predict(snapjax.Points(small_street.points.xyz, channels))
