import json

import numpy as np

import snapjax
from experiments import entry, no_clicks, pretrain
from snapjax.pretrained.classes import GROUND
from snapjax.pretrained.examples import label_of, make_example
from snapjax.store.weights import load_network


def test_weights_are_tuned_on_a_folder_of_scans_and_then_classify(small_street, tmp_path):
    (tmp_path / "scans").mkdir()
    small_street.write_las(tmp_path / "scans" / "a.laz", truth=True)
    (real,) = pretrain.read_scans(tmp_path / "scans")
    assert (real.labels == label_of(GROUND)).sum() == (small_street.classes == 2).sum()
    assert any(label_of(GROUND) in make_example(seed, [real])[0].labels for seed in range(8))

    pretrain.main(["--data", f"{tmp_path}/scans", "--budget", "smoke", "--from", "shipped", "--out", f"{tmp_path}/run"])
    weights, xyz = tmp_path / "run" / "weights.npz", small_street.points.xyz
    name = "params/readout/classes/kernel"
    assert not np.array_equal(load_network(weights).arrays[name], load_network().arrays[name])
    classes = snapjax.pretrained_model(xyz, weights=weights).predict(xyz).classes
    assert (classes[small_street.classes == 2] == 2).mean() > 0.9


def test_every_scan_of_the_shipped_weights_is_read(data):
    assert sum(len(scan.labels) for scan in pretrain.read_scans(data)) > 5_800_000


def test_no_clicks_writes_its_scores(tmp_path):
    entry.main(no_clicks.no_clicks, ["--budget", "smoke", "--out", str(tmp_path)])
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["scenes"]["simulated"]["ground"] > 90
    assert results["terrain"]["simulated"]["total error, %"] < 10
