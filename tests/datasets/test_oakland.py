import sys
import zipfile

import numpy as np
import pytest

from snapjax.datasets import builder
from snapjax.datasets.builder import DatasetMissing
from snapjax.datasets.labelled import LabelledScan
from snapjax.datasets.oakland import Oakland, load_oakland
from snapjax.errors import SnapjaxError

pytestmark = pytest.mark.usefixtures("site")

FIVE_CLASSES = [1004, 1100, 1103, 1200, 1400]
RELEASE = {"training": "part3_an_training", "validation": "part3_am_validation", "testing": "part2_ac"}


def scan_text(labels):
    return "#File format: x y z label_id confidence \n" + "".join(
        f"{row}.25 -28 5.73 {label} 2\n" for row, label in enumerate(labels)
    )


def write_archive(folder, name):
    with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
        archive.writestr(f"{name}/oakland_{RELEASE[name]}.xyz_label_conf", scan_text(FIVE_CLASSES))
        archive.writestr(f"__MACOSX/._oakland_{RELEASE[name]}.xyz_label_conf", b"\0\5")


@pytest.mark.parametrize("file_format", sorted({builder.FILE_FORMAT, "parquet"}))
def test_raw_labels_become_the_five_classes(tmp_path, monkeypatch, capsys, file_format):
    monkeypatch.setattr(builder, "FILE_FORMAT", file_format)
    (tmp_path / "oakland_part2_ac.xyz_label_conf").write_text(scan_text([1306, 1102, 1302, 1301, 1412, 1500]))
    scan = load_oakland(tmp_path)["part2_ac"]
    assert scan.classes.tolist() == [*FIVE_CLASSES, 0]
    assert scan.points.xyz[5].tolist() == [5.25, -28, 5.73]
    assert capsys.readouterr().out == ""
    assert "tensorflow" not in sys.modules


def test_the_release_is_downloaded_once_and_split_as_usual(site):
    for name in RELEASE:
        write_archive(site, name)
    names = {split: [record["name"] for record in records] for split, records in Oakland().records().items()}
    assert names == {"train": [b"part3_an"], "validation": [b"part3_am"], "test": [b"part2_ac"]}
    (site / "testing.zip").unlink()
    assert load_oakland()["part2_ac"].classes.tolist() == FIVE_CLASSES


@pytest.mark.parametrize("page", [None, "<html>This page has moved</html>"])
def test_a_dead_link_says_where_to_put_the_file(site, tmp_path, page):
    write_archive(site, "training")
    write_archive(site, "validation")
    if page:
        (site / "testing.zip").write_text(page)
    with pytest.raises(SnapjaxError, match=r"testing\.zip by hand") as error:
        load_oakland()
    by_hand = tmp_path / "tfds" / "downloads" / "oakland"
    assert str(error.value).endswith(str(by_hand))
    write_archive(by_hand, "testing")
    assert list(load_oakland()) == ["part2_ac", "part3_am", "part3_an"]


def test_a_changed_folder_is_read_again(tmp_path):
    path = tmp_path / "oakland_part2_ac.xyz_label_conf"
    for labels in ([1200], [1400, 1400]):
        path.write_text(scan_text(labels))
        assert load_oakland(tmp_path)["part2_ac"].classes.tolist() == labels


def test_preparing_leaves_nothing_in_the_temporary_folder(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    (tmp_path / "oakland_part2_ac.xyz_label_conf").write_text(scan_text([1200]))
    load_oakland(tmp_path)
    assert list(scratch.iterdir()) == []


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(DatasetMissing, match="holds no oakland files"):
        load_oakland(tmp_path)
    (tmp_path / "oakland_part2_ac.xyz_label_conf").write_text(scan_text([1200]) + "3.5 -2")
    with pytest.raises(SnapjaxError, match=r"part2_ac\.xyz_label_conf: cannot be read"):
        load_oakland(tmp_path)
    (tmp_path / "oakland.zip").write_bytes(b"PK")
    with pytest.raises(SnapjaxError, match=r"oakland\.zip: cannot be read"):
        load_oakland(tmp_path)


def test_the_real_scans(data):
    scans = load_oakland(data)
    counts = np.unique(LabelledScan.join(scans.values()).classes, return_counts=True)[1]
    assert len(scans) == 17
    assert counts.tolist() == [101_270, 302_824, 7_264, 10_460, 1_063_711, 129_096]


def test_two_runs_may_prepare_the_same_data_at_once(tmp_path, monkeypatch):
    (tmp_path / "oakland_part2_ac.xyz_label_conf").write_text(scan_text(FIVE_CLASSES))
    splits = Oakland._splits

    def overtaken(self, files):
        monkeypatch.setattr(Oakland, "_splits", splits)
        load_oakland(tmp_path)
        return splits(self, files)

    monkeypatch.setattr(Oakland, "_splits", overtaken)
    assert load_oakland(tmp_path)["part2_ac"].classes.tolist() == FIVE_CLASSES
