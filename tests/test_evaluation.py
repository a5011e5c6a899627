import numpy as np
import pytest

import snapjax
from snapjax.errors import SnapjaxError
from snapjax.jobs import evaluate

CLASSES = {"a": [2, 2, 6], "b": [6, 5, 5]}


@pytest.fixture
def tiles(tmp_path):
    """Two classified tiles of one length, beside an empty folder for the truth."""
    for folder in ("tiles", "truth"):
        (tmp_path / folder).mkdir()
    for y, (name, classes) in enumerate(CLASSES.items()):
        rows = "".join(f"{x} {y} 0 {code}\n" for x, code in enumerate(classes))
        (tmp_path / "tiles" / f"{name}.xyz").write_text("x y z class\n" + rows)
    return tmp_path / "tiles"


def truth_file(tiles, name, classes):
    path = tiles.parent / "truth" / name
    np.savetxt(path, classes, fmt="%d")
    return path


def scored(classified, truth):
    confusion = snapjax.evaluate(classified, truth).confusion
    return confusion.total, confusion.accuracy


def test_a_labels_file_scores_only_the_tile_of_its_name(tiles):
    assert scored(tiles, truth_file(tiles, "a.labels", CLASSES["a"])) == (3, 1)


def test_a_labels_file_of_another_name_covers_the_tiles_end_to_end(tiles):
    assert scored(tiles, truth_file(tiles, "all.labels", [2, 0, 6, 6, 0, 5])) == (4, 1)
    with pytest.raises(SnapjaxError, match=r"has 3 labels, but .*a\.xyz and 1 more has 6 points"):
        scored(tiles, truth_file(tiles, "all.labels", CLASSES["a"]))


def test_many_tiles_work_out_once_where_they_start_in_a_labels_file(tiles, monkeypatch):
    calls, first_rows = [], evaluate.first_rows
    monkeypatch.setattr(evaluate, "first_rows", lambda *given: calls.append(given) or first_rows(*given))
    assert scored(tiles, truth_file(tiles, "all.labels", CLASSES["a"] + CLASSES["b"])) == (6, 1)
    assert len(calls) == 1


def test_a_folder_of_truth_is_paired_by_name_with_one_tile_or_all(tiles):
    truth_file(tiles, "b.LABELS", CLASSES["b"])
    truth_file(tiles, "c.labels", [9, 9, 9])
    folder = truth_file(tiles, "a.labels", CLASSES["a"]).parent
    assert scored(tiles, folder) == (6, 1)
    assert scored(tiles / "a.xyz", folder) == (3, 1)


@pytest.mark.parametrize("truth", [[], np.array([2, 2, 6])])
def test_truth_that_is_no_file_gets_a_message(tiles, truth):
    with pytest.raises(SnapjaxError, match="The truth must be"):
        snapjax.evaluate(tiles / "a.xyz", truth)


def test_points_that_kept_their_class_can_be_left_out(tmp_path):
    scan = tmp_path / "a.xyz"
    scan.write_text("x y z class confidence\n0 0 0 9 1\n1 0 0 2 0.9\n2 0 0 2 0.9999\n")
    np.savetxt(tmp_path / "a.labels", [9, 2, 6], fmt="%d")
    confusion = snapjax.evaluate(scan, tmp_path / "a.labels", predicted_only=True).confusion
    assert (confusion.total, confusion.accuracy) == (2, 0.5)
