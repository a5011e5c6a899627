import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass

import flax.linen as nn
import numpy as np
import pytest

import snapjax
from snapjax import SnapjaxError
from snapjax.geometry.grid import Grid
from snapjax.methods import PRESETS
from snapjax.methods.checks import setting
from snapjax.methods.scene.settings import SceneConstants, SceneSettings


@pytest.fixture
def folder(street_files, tmp_path):
    return shutil.copytree(street_files / "model", tmp_path / "model")


def edit(folder, change):
    saved = json.loads((folder / "model.json").read_text())
    change(saved)
    (folder / "model.json").write_text(json.dumps(saved))


def test_a_saved_model_gives_what_it_gave(small_street, tmp_path):
    points, rows = small_street.points, small_street.clicks(5)
    names = [f"{small_street.names[code]} é" for code in small_street.classes[rows]]
    model = snapjax.learn(points, steps=np.int64(0)).fit(points, (points.xyz[rows], names))
    model.save(tmp_path / "m")
    loaded = snapjax.load(tmp_path / "m")
    np.testing.assert_equal(loaded.predict(points), model.predict(points))
    assert loaded.clicks.table == model.clicks.table
    assert {path.suffix for path in (tmp_path / "m").iterdir()} == {".json", ".npz", ".csv"}


def test_a_replaced_head_is_kept_with_its_clicks(folder, street_files, small_street):
    old = {name: (folder / name).read_bytes() for name in ("head.npz", "clicks.csv")}
    model = snapjax.load(folder).fit(street_files / "scan.laz", folder / "clicks.csv")
    model.save(folder)
    assert not (folder / "earlier-heads").exists(), "the same clicks give the same head"
    rows = small_street.clicks(4, seed=1)
    model.fit(street_files / "scan.laz", (small_street.points.xyz[rows], small_street.classes[rows]), afresh=True).save(
        folder
    )
    assert {name: (folder / "earlier-heads" / "1" / name).read_bytes() for name in old} == old
    assert len(snapjax.load(folder).clicks.codes) == len(rows)


def test_a_finished_model_or_other_folder_is_never_replaced(folder, street_files, tmp_path):
    before, scan = {path: path.read_bytes() for path in folder.iterdir()}, street_files / "scan.laz"
    with pytest.raises(SnapjaxError, match="finished model"):
        snapjax.learn(scan, folder, steps=0)
    with pytest.raises(SnapjaxError, match="not this model's folder"):
        snapjax.learn(scan, steps=0, seed=1).save(folder)
    with pytest.raises(SnapjaxError, match="not an unfinished model"):
        snapjax.learn(scan, tmp_path, steps=0)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_unfinished_folder_resumes_only_for_the_same_job(street_files, tmp_path):
    def stop(stage, done, total):
        if stage != "reading":
            raise KeyboardInterrupt

    scan, folder = street_files / "scan.laz", tmp_path / "m"
    with pytest.raises(KeyboardInterrupt):
        snapjax.learn(scan, folder, steps=0, progress=stop)
    with pytest.raises(SnapjaxError, match="has not finished"):
        snapjax.load(folder)
    with pytest.raises(SnapjaxError, match="other settings"):
        snapjax.learn(scan, folder, steps=0, seed=1)
    with pytest.raises(SnapjaxError, match="other scans"):
        snapjax.learn(street_files / "tiles", folder, steps=0)
    assert snapjax.learn(scan, folder, steps=0).digest == snapjax.load(street_files / "model").digest


def test_a_refusal_before_the_first_checkpoint_leaves_no_folder(street_files, tmp_path):
    def refuse(stage, done, total):
        if stage != "reading":
            raise SnapjaxError("no")

    with pytest.raises(SnapjaxError):
        snapjax.learn(street_files / "scan.laz", tmp_path / "m", progress=refuse)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.json", "weights.npz", "head.npz"])
@pytest.mark.parametrize("damage", ["emptied", "cut", "flipped", "other"])
def test_a_damaged_file_is_named(folder, name, damage):
    data = (folder / name).read_bytes()
    middle = len(data) // 2
    flipped = data[:middle] + bytes(byte ^ 0x80 for byte in data[middle : middle + 400]) + data[middle + 400 :]
    (folder / name).write_bytes({"emptied": b"", "cut": data[:middle], "flipped": flipped, "other": b"[1]"}[damage])
    with pytest.raises(SnapjaxError, match=f"damaged.*{name}"):
        snapjax.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda saved: saved.update(format=99, settings=None), "newer model format"),
        (lambda saved: saved.pop("scales"), "do not belong together"),
        (lambda saved: saved.update(preset="other"), "do not belong together"),
        (lambda saved: saved["scales"].update(spacing=9), "do not belong together"),
    ],
)
def test_an_edited_or_newer_description_is_refused(folder, change, cause):
    edit(folder, change)
    with pytest.raises(SnapjaxError, match=cause):
        snapjax.load(folder)


def test_missing_or_pickled_weights_are_refused(folder):
    np.savez(folder / "weights.npz", weights=np.array([{}], object))
    with pytest.raises(SnapjaxError, match="damaged"):
        snapjax.load(folder)
    (folder / "weights.npz").unlink()
    with pytest.raises(SnapjaxError, match=r"weights\.npz is missing"):
        snapjax.load(folder)


def test_later_settings_and_defaults_neither_damage_nor_change_a_stored_model(folder, small_street, monkeypatch):
    expected = snapjax.load(folder).predict(small_street.points)

    @dataclass(frozen=True)
    class LaterSettings(SceneSettings):
        added: int = setting(3, "A later setting.")

    @dataclass(frozen=True)
    class LaterConstants(SceneConstants):
        own_weight: float = 0.9
        widths: tuple = (8,)

    @dataclass(frozen=True)
    class LaterGrid(Grid):
        radius: float = 2.0
        added: int = 3

    monkeypatch.setitem(PRESETS, "scene", LaterSettings)
    monkeypatch.setattr("snapjax.methods.scene.method.SceneConstants", LaterConstants)
    monkeypatch.setattr("snapjax.store.contents.Grid", LaterGrid)
    later = snapjax.load(folder)
    np.testing.assert_equal(later.predict(small_street.points), expected)
    later.save(folder)
    assert snapjax.load(folder).head is not None


class Flat(nn.Module):
    gain: float = 1.0
    activation: Callable = nn.relu

    @nn.compact
    def __call__(self, view, *, train):
        return self.activation(nn.Dense(8)(self.gain * view.flat()))


def test_your_own_encoder_must_come_back_with_its_hyperparameters(small_street, folder, tmp_path):
    model = snapjax.learn(small_street.points, tmp_path / "flat", encoder=Flat(gain=2.0), steps=0)
    assert snapjax.load(tmp_path / "flat", encoder=Flat(gain=2.0)).digest == model.digest
    for encoder, cause in [(None, "encoder Flat"), (Flat(), "gain is 2.0"), (Flat(2.0, nn.gelu), "activation is relu")]:
        with pytest.raises(SnapjaxError, match=cause):
            snapjax.load(tmp_path / "flat", encoder=encoder)
    with pytest.raises(SnapjaxError, match="own encoder"):
        snapjax.load(folder, encoder=Flat())
