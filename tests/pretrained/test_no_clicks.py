"""The shipped weights, on worlds that they were not trained on and on small drawn scenes."""

import laspy
import numpy as np
import pytest

import snapjax
from snapjax.labelling.metrics import Confusion
from snapjax.pretrained.classes import BUILDING, GROUND, VEGETATION
from snapjax.pretrained.network import Network
from snapjax.simulation.surveys import simulate
from snapjax.store.weights import SHIPPED, load_network, save_network


def classify(scan, **options):
    return snapjax.pretrained_model(scan, **options).predict(scan).classes


@pytest.fixture(scope="module")
def town():
    """Training draws seeds of 62 bits, so small ones are held out."""
    return simulate(14, "airborne")


@pytest.mark.parametrize("sensor", ["airborne", "mobile", "photogrammetry"])
def test_held_out_worlds_get_their_classes(sensor):
    truths, founds = [], []
    for seed in (1, 2, 3):
        scan = simulate(seed, sensor)
        truths.append(np.select([np.isin(scan.kinds, [*kinds]) for kinds in (GROUND, VEGETATION, BUILDING)], [2, 5, 6]))
        founds.append(classify(scan.points))
    truth, found = np.concatenate(truths), np.concatenate(founds)
    found[np.isin(found, (3, 4))] = 5
    assert Confusion.of(truth[truth > 0], found[truth > 0]).miou > 0.8


def test_row_order_heading_and_chunks_change_little(town):
    whole, order = classify(town.points), np.random.default_rng(0).permutation(len(town.kinds))
    assert (classify(town.points[order]) != whole[order]).mean() < 0.001
    turned = snapjax.Points(town.points.xyz @ [[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]], town.points.channels)
    assert (classify(turned) != whole).mean() < 0.03
    assert (classify(snapjax.Survey(town.points, piece_points=len(whole) // 3)) != whole).mean() < 0.005


def test_strays_get_a_noise_class_and_change_no_other_point(small_street):
    xyz = small_street.points.xyz + np.array([5e5, 5e6, 200])
    road = xyz[abs(small_street.points.xyz - [10, 0, 0.8]).sum(axis=1).argmin()]
    patch = road + np.random.default_rng(0).normal([0, 0, -5], [1, 1, 0.1], (12, 3))
    strays = np.concatenate(
        [patch, [road + np.array([0, 0, 90])], xyz[:40] * [1, 1, 0] - [0, 0, 9999], np.zeros((30, 3))]
    )
    model = snapjax.pretrained_model(xyz)
    found = model.predict(np.concatenate([xyz, strays])).classes
    np.testing.assert_array_equal(found[: len(xyz)], model.predict(xyz).classes)
    assert found[len(xyz) :].tolist() == [7] * 12 + [18] + [7] * 70


@pytest.mark.parametrize(("slope", "half", "top"), [(0, (75, 75), 10), (0, (160, 110), 8), (0.25, (15, 20), 3.75)])
def test_wide_and_hillside_roofs_are_not_ground(slope, half, top):
    side = max(half) + 60
    x, y = np.random.default_rng(0).uniform(-side, side, (2, 40_000))
    roof = (abs(x) < half[0]) & (abs(y) < half[1])
    found = classify(np.column_stack([x, y, np.where(roof, top, slope * x) + 0.02 * np.sin(1e4 * x)]))
    assert (found[roof] == 6).mean() > 0.8
    assert (found[~roof] == 2).mean() > 0.95


def test_a_terraced_hillside_is_ground():
    x, y = np.random.default_rng(0).uniform(0, 120, (2, 20_000))
    whole, part = np.divmod(0.3 * (x + 6 * np.sin(y / 20)) / 3, 1)
    assert (classify(np.column_stack([x, y, 3 * (whole + (6 * part - 5).clip(0))])) == 2).mean() > 0.95


def test_vegetation_is_split_at_the_given_heights(small_street):
    xyz = small_street.points.xyz
    usual, tall = classify(xyz), classify(xyz, vegetation_heights=(3, 6))
    plants, heights = np.isin(usual, (3, 4, 5)), xyz[:, 2] - 0.08 * xyz[:, 0]
    np.testing.assert_array_equal(np.isin(tall, (3, 4, 5)), plants)
    clear = plants & (abs(heights - 3.3) > 0.5) & (abs(heights - 6.3) > 0.5)
    assert (tall[clear] == 3 + np.digitize(heights[clear], [3.3, 6.3])).mean() > 0.98


def test_the_command_needs_no_labels_and_finds_more_on_request(command, street_files, small_street):
    assert "building" in command("classify", street_files / "scan.laz", "--out", "plain.laz")
    assert "vehicle" in command("classify", street_files / "scan.laz", "--out", "more.laz", "--find", "Cars,pole")
    plain, more = (np.array(laspy.read(name).classification) for name in ("plain.laz", "more.laz"))
    cars = small_street.classes == 64
    assert (plain[cars] == 1).mean() > 0.5
    assert (more[cars] == 64).mean() > 0.5
    command("classify", street_files / "tiles", "--out", "tiles")
    assert "up to date: 4" in command("classify", street_files / "tiles", "--out", "tiles")


def test_a_found_thing_takes_no_code_that_the_scan_uses_for_something_else(command, street_files, small_street):
    command("classify", street_files / "truth.laz", "--out", "out.laz", "--find", "vehicle", "--reclassify-all")
    found = np.array(laspy.read("out.laz").classification)
    assert 64 not in found
    assert (found[small_street.classes == 64] == 72).mean() > 0.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--vegetation-heights 2 1", "rising"),
        ("--weights missing.npz", "missing.npz"),
        ("--weights {}/scan.laz", "not a file of weights"),
        ("--find pole --labels {}/clicks.csv", "--find"),
    ],
)
def test_bad_options_are_named(command, street_files, words, cause):
    options = words.format(street_files).split()
    assert cause in command("classify", street_files / "scan.laz", "--out", "o.laz", *options, fails=True)


def test_a_model_keeps_the_weights_that_it_was_fitted_on(small_street, tmp_path):
    shipped, xyz = load_network(), small_street.points.xyz
    save_network(Network(shipped.description, shipped.arrays | {"scale": shipped.arrays["scale"] / 2}), tmp_path / "w")
    snapjax.learn(xyz, tmp_path / "model", weights=tmp_path / "w", steps=0)
    (tmp_path / "w").unlink()
    width, usual = shipped.description["unet"]["features"], snapjax.learn(xyz, steps=0).embed(xyz).features
    kept = snapjax.load(tmp_path / "model").embed(xyz).features
    assert usual.shape[1] > 128 + width
    np.testing.assert_allclose(kept[:, -width:], 2 * usual[:, -width:], atol=1e-2)
    assert SHIPPED.stat().st_size < 10e6


@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_handful_of_points_get_a_class(count):
    assert len(classify(np.random.default_rng(0).random((count, 3)))) == count


def test_real_tiles_agree_with_their_merged_cloud(data):
    rules = snapjax.Rules(reclassify_all=True)
    merged, tiles = (snapjax.Survey(data / "tiles", piece_points=points) for points in (1_000_000, 150_000))
    whole, apart = (snapjax.pretrained_model(each).predict(each, rules).classes for each in (merged, tiles))
    assert (whole == apart).mean() > 0.995
