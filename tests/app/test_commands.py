"""Each command on one file, as a user types it."""

import errno
import json
import os
import re
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest

from snapjax.app.cli import main
from snapjax.app.cli.terminal import Lines


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def classes_of(path):
    return np.array(laspy.read(path).classification)


pytestmark = pytest.mark.usefixtures("files")
CLASSIFY = "classify", "scan.laz", "--model", "model", "--out", "out.laz"


def test_the_one_command_equals_its_three_steps_and_changes_no_input(command):
    before = snapshot()
    command("classify", "scan.laz", "--labels", "clicks.csv", "--out", "one.laz", "--steps", 0)
    command("learn", "scan.laz", "--model", "mine", "--steps", 0)
    command("fit", "scan.laz", "--model", "mine", "--labels", "clicks.csv")
    command("classify", "scan.laz", "--model", "mine", "--out", "three.laz")
    command("classify", "scan.laz", "--model", "one.model", "--out", "again.laz")
    assert "for this run alone" in command(*CLASSIFY, "--labels", "clicks.csv")
    assert len({Path(f"{name}.laz").read_bytes() for name in ("one", "three", "again", "out")}) == 1
    assert before.items() <= snapshot().items()
    assert "2,ground" in Path("one.classes.csv").read_text()
    scan, out = laspy.read("scan.laz"), laspy.read("one.laz")
    assert set(out.point_format.dimension_names) == {*scan.point_format.dimension_names, "confidence"}
    assert all(np.array_equal(scan[n], out[n]) for n in scan.point_format.dimension_names if n != "classification")


def test_a_second_run_reuses_the_features_and_other_settings_get_a_folder_of_their_own(command):
    words = "classify", "scan.laz", "--labels", "clicks.csv", "--out", "out.laz", "--steps", 0
    command(*words)
    learned = Path("out.model/weights.npz").stat().st_mtime_ns
    command(*words)
    assert "out.model-2" in command(*words, "--seed", 1)
    assert Path("out.model/weights.npz").stat().st_mtime_ns == learned


def test_classes_that_the_scan_already_has(command, small_street):
    had = np.ones(len(small_street), np.uint8)
    free = np.setdiff1d(np.arange(len(had)), small_street.clicks(10))
    water, noise, building, clicked = free[:50], free[50:60], free[60:200], small_street.clicks(10)[:1]
    had[water], had[noise], had[building], had[clicked] = 9, 7, 6, 9
    replace(small_street, classes=had).write_las("scan.laz", truth=True)

    assert "50 kept" in command(*CLASSIFY)
    out = classes_of("out.laz")
    assert (set(out[water]), set(out[noise]), set(out[clicked])) == ({9}, {7}, {2})
    assert 2 in out[building]
    command(*CLASSIFY, "--keep-classes", 6)
    assert set(classes_of("out.laz")[building]) == {6}
    command(*CLASSIFY, "--reclassify-all", "--min-confidence", 0.9)
    out = laspy.read("out.laz")
    assert 9 not in np.array(out.classification)
    assert set(out.classification[noise]) == {7}
    assert (out.confidence < 0.9).any()
    np.testing.assert_array_equal(np.array(out.classification) == 1, out.confidence < 0.9)


def test_evaluate_matches_the_truth_by_position(command, small_street):
    command(*CLASSIFY, "--report", "made.html")
    accuracy = 100 * (classes_of("out.laz") == small_street.classes).mean()
    small_street[::-1].write_las("reversed.laz", truth=True)
    np.savetxt("truth.labels", small_street.classes, fmt="%d")
    for truth in ("truth.laz", "reversed.laz", "truth.labels"):
        scores = json.loads(command("evaluate", "out.laz", "--truth", truth, "--json"))
        assert scores["accuracy"] == pytest.approx(accuracy, abs=0.05)
    assert "mIoU" in command("evaluate", "out.laz", "--truth", "truth.laz", "--report", "scored.html")
    assert "Seed" in Path("made.html").read_text(encoding="utf-8")
    assert "truth.laz" in Path("scored.html").read_text(encoding="utf-8")
    assert "labels no point" in command("evaluate", "out.laz", "--truth", "scan.laz", fails=True)
    assert "not classified" in command("evaluate", "scan.laz", "--truth", "truth.laz", fails=True)


def test_suggestions_go_back_in_as_labels_and_answers_are_not_written_over(command):
    words = "suggest", "scan.laz", "--model", "model", "--count", 12
    command(*words, "--labels", "clicks.csv", "--out", "next.csv")
    header, *first = Path("next.csv").read_text().splitlines()
    assert (header, len(first)) == ("x,y,z,class", 12)
    Path("next.csv").write_text("\n".join([header, first[0] + "2", *first[1:]]))
    assert "changed since" in command(*words, "--out", "next.csv", fails=True)
    assert "is an input" in command(*words, "--labels", "next.csv", "--out", "next.csv", "--overwrite", fails=True)
    command(*words, "--labels", "clicks.csv", "next.csv", "--out", "more.csv")
    assert not set(first) & set(Path("more.csv").read_text().splitlines())


def test_embed_and_info(command):
    command("embed", "tiles/*.laz", "--model", "model", "--out", "features.npz")
    with np.load("features.npz") as saved:
        assert len(saved["anchor_index"]) == saved["counts"].sum() == 6000
        assert saved["anchor_index"].max() + 1 == len(saved["anchors"]) == len(saved["features"])
    described = command("info", "truth.laz")
    assert all(part in described for part in ("6,000", "metres", "spacing", "2 ground", "intensity"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("none.laz --labels clicks.csv --out o.laz", "none.laz: no such file"),
        ("empty.laz --labels clicks.csv --out o.laz", "empty.laz: is empty"),
        ("cut.laz --labels clicks.csv --out o.laz", "cut.laz: .*truncated"),
        ("boastful.laz --labels clicks.csv --out o.laz", "3,000,000,000 points"),
        ("scan.laz --labels none.csv --out o.laz", "none.csv: no such file"),
        ("scan.laz --labels one.csv --out o.laz", "one.csv: has only one class"),
        ("scan.laz --labels far.csv --out o.laz", "far.csv line 62: is 4,9.* m from"),
        ("scan.laz --labels wide.csv --out o.laz", "cannot hold class 1200"),
        ("scan.laz --out o.laz --find unicorn", "--labels"),
        ("scan.laz --model none --labels clicks.csv --out o.laz", "none: no such model"),
        ("scan.laz --model model --steps 5 --out o.laz", "has its own"),
        ("scan.laz --labels clicks.csv --out scan.laz --overwrite", "is an input"),
        ("scan.laz --labels clicks.csv --out clicks.csv --overwrite", "is an input"),
        ("scan.laz --labels clicks.csv --out truth.laz", "did not write it.*--overwrite"),
        ("scan.laz --labels clicks.csv --out o.doc", "does not write"),
        ("scan.laz --labels clicks.csv --out o.laz --report mine.html", "did not write it"),
        ("scan.laz --model model --out model/clicks.csv --overwrite", "only reads"),
        ("scan.laz --labels clicks.csv --out o.laz --device tpu", "No tpu"),
        ("scan.laz --labels clicks.csv --out o.laz --min-confidence 50", "from 0 to 1"),
        ("tiles --labels clicks.csv --out tiles --overwrite", "holds the input"),
        ("tiles --labels clicks.csv --out o.laz", "need a folder"),
    ],
)
def test_a_fault_gives_one_message_before_anything_is_learned_or_written(command, words, cause):
    scan, clicks = Path("scan.laz").read_bytes(), Path("clicks.csv").read_text()
    Path("empty.laz").touch()
    Path("mine.html").touch()
    Path("cut.laz").write_bytes(scan[: len(scan) // 2])
    Path("boastful.laz").write_bytes(scan[:247] + (3_000_000_000).to_bytes(8, "little") + scan[255:])
    Path("one.csv").write_text("\n".join(clicks.splitlines()[:5]))
    Path("far.csv").write_text(clicks + "5000,0,0,2\n")
    Path("wide.csv").write_text(clicks.replace(",64\n", ",1200\n"))
    before = snapshot()
    message = command("classify", *words.split(), fails=True)
    assert re.search(cause, message)
    assert message.count("\n") == 1
    assert snapshot() == before


@pytest.mark.parametrize("words", [CLASSIFY, ("fit", "scan.laz", "--model", "model", "--labels", "truth.laz")])
def test_a_full_disk_loses_nothing(command, monkeypatch, words):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command(*CLASSIFY)
    before = snapshot()
    monkeypatch.setattr(os, "fsync", full)
    assert os.strerror(errno.ENOSPC) in command(*words, fails=True)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [("classify --labels c.csv s.laz --out o.laz", "SCAN. It goes before"), ("embed s --model m --out f.csv", ".npz")],
)
def test_wrong_options_give_one_line(command, capsys, words, cause):
    with pytest.raises(SystemExit, match="2"):
        command(*words.split())
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_log_gets_the_time_left_of_a_resumed_stage(capsys):
    lines = Lines(clock=iter([0, 100, 130, 131, 190]).__next__)
    for done in (30, 40, 60, 61, 100):
        lines("contrast", done, 100)
    assert capsys.readouterr().err == "contrast: 60%, 1:00 left\n"


@pytest.mark.parametrize("chosen", [[], ["--device", "cpu"]])
def test_a_run_names_its_device_once(capsys, chosen):
    assert main([*CLASSIFY, *chosen]) == 0
    assert capsys.readouterr().err.count("Device: ") == 1


def test_the_help_of_classify_fits_a_screen_and_learn_lists_the_settings(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = {}
    for name in ("classify", "learn"):
        with pytest.raises(SystemExit):
            main([name, "--help"])
        shown[name] = capsys.readouterr().out
    assert len(shown["classify"].splitlines()) <= 50
    assert "--steps" in shown["learn"]
    assert "--steps" not in shown["classify"]
