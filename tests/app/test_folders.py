"""`classify` on folders of tiles, and on a file in pieces."""

import pickle
import shutil
from contextlib import chdir, nullcontext
from pathlib import Path

import laspy
import numpy as np
import pytest
from scipy.spatial import cKDTree

import snapjax

CLASSIFY = "classify", "tiles", "--model", "model", "--out", "out"


def agreement(folder, merged):
    whole, tiles = laspy.read(merged), [laspy.read(path) for path in Path(folder).glob("*.laz")]
    rows = cKDTree(whole.xyz).query(np.concatenate([tile.xyz for tile in tiles]))[1]
    assert len(rows) == len(whole)
    return (np.concatenate([tile.classification for tile in tiles]) == np.array(whole.classification)[rows]).mean()


def rewritten(command, *words, **expect):
    """The tiles that a run writes."""
    before = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.laz")}
    command(*words, **expect)
    return sorted(path.stem for path in Path("out").glob("*.laz") if path.stat().st_mtime_ns != before.get(path))


@pytest.mark.usefixtures("files")
class TestSimulatedTiles:
    def test_no_seam_shows_between_tiles_or_pieces(self, command):
        command("classify", "scan.laz", "--model", "model", "--out", "whole.laz")
        command(*CLASSIFY, "--piece-points", 2000)
        command("classify", "scan.laz", "--model", "model", "--out", "cut/scan.laz", "--piece-points", 2000)
        assert agreement("out", "whole.laz") >= 0.995
        assert agreement("cut", "whole.laz") >= 0.995

    def test_a_second_run_does_only_what_changed(self, command):
        words, everything = (*CLASSIFY, "--labels", "clicks.csv"), list("0123")
        assert rewritten(command, *words) == everything
        Path("tiles/0.laz").touch()
        assert rewritten(command, *words) == []
        Path("out/1.laz").unlink()
        assert rewritten(command, *words) == ["1"]
        Path("clicks.csv").write_text("\n".join(Path("clicks.csv").read_text().splitlines()[:-1]))
        assert rewritten(command, *words) == everything
        assert rewritten(command, *words, "--min-confidence", 0.5) == everything
        assert rewritten(command, *CLASSIFY) == everything
        command("fit", "tiles", "--model", "model", "--labels", "clicks.csv")
        assert rewritten(command, *CLASSIFY) == everything

    def test_a_tile_that_is_added_changed_mended_or_removed_makes_its_neighbours_stale(self, command):
        far = laspy.read("tiles/0.laz")
        far.x = far.x + 1000
        far.write("tiles/far.laz")
        good = Path("tiles/1.laz").read_bytes()
        Path("tiles/1.laz").unlink()
        assert rewritten(command, *CLASSIFY) == [*"023", "far"]
        Path("tiles/1.laz").write_bytes(good)
        assert rewritten(command, *CLASSIFY) == list("0123")
        Path("tiles/1.laz").write_bytes(good[: len(good) // 2])
        assert rewritten(command, *CLASSIFY, fails=True) == list("023")
        Path("tiles/1.laz").write_bytes(good)
        assert rewritten(command, *CLASSIFY) == list("023")
        tile = laspy.read("tiles/2.laz")
        tile.z = tile.z + 0.5
        tile.write("tiles/2.laz")
        assert rewritten(command, *CLASSIFY) == list("0123")

    @pytest.mark.parametrize("given", [{"steps": 0}, {"model": "model", "afresh": True}])
    def test_a_run_with_nothing_to_do_returns_the_model_that_made_the_outputs(self, given, small_street):
        rows = small_street.clicks(3, seed=1)
        labels = small_street.points.xyz[rows], small_street.classes[rows]
        first, again = (snapjax.classify("tiles", "out", labels=labels, **given) for _ in range(2))
        assert (len(again.current), again.written) == (4, [])
        assert len(again.model.clicks.codes) == len(rows)
        np.testing.assert_equal(again.model.head.arrays(), first.model.head.arrays())

    def test_a_file_that_is_not_ours_or_was_edited_is_replaced_only_when_asked(self, command):
        Path("out").mkdir()
        Path("out/0.laz").write_text("mine")
        assert rewritten(command, *CLASSIFY, fails=True) == list("123")
        with Path("out/1.laz").open("ab") as file:
            file.write(b"edited")
        message = command(*CLASSIFY, fails=True)
        assert "0.laz: already exists" in message
        assert "1.laz: was changed" in message
        assert Path("out/0.laz").read_text() == "mine"
        assert rewritten(command, *CLASSIFY, "--overwrite") == ["0", "1"]

    def test_a_bad_tile_is_named_and_the_rest_are_done(self, command):
        good = Path("tiles/1.laz").read_bytes()
        Path("tiles/1.laz").write_bytes(good[: len(good) // 2])
        Path("tiles/empty.laz").write_bytes(b"LASF")
        message = command(*CLASSIFY, "--labels", "clicks.csv", fails=True)
        assert all(part in message for part in ("2 of 5", "1.laz", "truncated", "empty.laz"))
        assert sorted(path.stem for path in Path("out").glob("*.laz")) == list("023")

    @pytest.mark.parametrize("opened", [str, snapjax.Survey])
    def test_a_worker_in_another_folder_reads_and_writes_where_the_caller_meant(self, opened, monkeypatch):
        def spread(job, items):
            sent = pickle.dumps(job)
            with chdir("worker"):
                return [(item, pickle.loads(sent)(item)) for item in items]

        Path("worker").mkdir()
        monkeypatch.setattr("snapjax.jobs.cluster.connect", lambda address: nullcontext(spread))
        assert not snapjax.classify(opened("tiles"), "out", model="model", scheduler="a stand-in").failures
        assert (len(list(Path("out").glob("*.laz"))), list(Path("worker").iterdir())) == (4, [])

    def test_two_scans_cannot_share_an_output(self, command):
        shutil.copy("scan.laz", "0.laz")
        assert "both be written" in command(
            "classify", "tiles", "0.laz", "--model", "model", "--out", "out", fails=True
        )


def test_real_tiles_agree_with_their_merged_cloud(command, data):
    scene = laspy.read(data / "scenes" / "aerial-dense.laz")
    truth, random = np.array(scene.classification), np.random.default_rng(3)
    rows = np.concatenate([random.choice(np.flatnonzero(truth == code), 30) for code in range(2, 7)])
    np.savetxt("clicks.csv", np.c_[scene.xyz[rows], truth[rows]], "%.2f", ",", header="x,y,z,class", comments="")
    command("classify", data / "tiles", "--labels", "clicks.csv", "--out", "out", "--steps", 0, "--reclassify-all")
    with_model = "--model", "out.model", "--reclassify-all", "--out"
    command("classify", data / "scenes" / "aerial-dense.laz", *with_model, "whole.laz")
    command("classify", data / "tiles", *with_model, "pieces", "--piece-points", 330_000)
    assert agreement("out", "whole.laz") >= 0.995
    assert agreement("pieces", "whole.laz") >= 0.995
