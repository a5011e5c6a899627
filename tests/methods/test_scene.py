from dataclasses import replace

import numpy as np
import pytest

from experiments.few_clicks.trials import learn, score
from snapjax.datasets.street import simulated_street
from snapjax.geometry.grid import calibrate
from snapjax.methods.scene import features
from snapjax.methods.scene.method import SceneMethod
from snapjax.methods.scene.settings import SceneSettings
from snapjax.points import Points

SHORT = SceneSettings(steps=200, clusters=20)


def point_features(learned, points):
    embedding = learned(points).embedding
    return embedding.features[embedding.anchor_index]


def miou(classifier, scan, per_class):
    draws = (scan.clicks(per_class, seed) for seed in range(5))
    return np.mean([score(scan, classifier(rows, scan.classes[rows]), rows)["miou"] for rows in draws])


@pytest.fixture(scope="module")
def learned(small_street):
    return learn(small_street.points, SHORT)


def test_training_lowers_both_losses_and_improves_the_labels():
    street = simulated_street(20_000)
    bare = Points(street.points.xyz)
    untrained, trained = learn(bare, replace(SHORT, steps=0))(bare), learn(bare, SHORT)(bare)
    for stage in ("contrast", "cluster"):
        curve = trained.model.extractor.learned.curves[stage]
        assert np.mean(curve[-5:]) < 0.85 * curve[0]
    # The pretrained network was trained on streets like this one, and would leave nothing to gain.
    trained, untrained = (
        each.changed(features=each.embedding.features[:, :-48], chances=None) for each in (trained, untrained)
    )
    assert miou(trained, street, 5) > miou(untrained, street, 5) + 2


def test_row_order_changes_neither_the_weights_nor_the_features(learned, small_street):
    order = np.random.default_rng(0).permutation(len(small_street))
    shuffled = small_street.points[order]
    expected = point_features(learned, small_street.points)[order]
    np.testing.assert_allclose(point_features(learn(shuffled, SHORT), shuffled), expected, atol=1e-4)


def test_features_depend_on_neither_batch_mates_nor_padding(learned, small_street, monkeypatch):
    expected = point_features(learned, small_street.points)
    with_far_copy = Points.join(
        [Points(small_street.points.xyz - [3000, 0, 0], small_street.points.channels), small_street.points]
    )
    monkeypatch.setattr(features, "BATCH", 1000)
    np.testing.assert_allclose(point_features(learned, with_far_copy)[len(expected) :], expected, atol=1e-3)


def test_constant_channels_are_not_needed_and_xyz_alone_is_a_choice(small_street):
    channels = small_street.points.channels
    blank = Points(small_street.points.xyz, channels | {"intensity": np.zeros(len(small_street))})
    assert set(calibrate([blank]).channels) == set(channels) - {"intensity"}
    assert SceneMethod(SceneSettings(xyz_only=True)).calibrate([small_street.points], None).channels == ()


def test_colour_tells_apart_what_shape_cannot():
    street = simulated_street(8000)
    painted = (street.classes == 2) & (np.sin(street.points.xyz[:, 0]) > 0.5)
    colour = {name: street.points.channels[name] for name in ("red", "green", "blue")}
    colour["red"] = np.where(painted, 50_000, colour["red"])
    scan = replace(street, classes=np.where(painted, 11, street.classes), names=street.names | {11: "paint"})
    found = []
    for points in (Points(street.points.xyz, colour), Points(street.points.xyz)):
        rows = scan.clicks(15)
        codes, _ = learn(points, replace(SHORT, steps=0))(points)(rows, scan.classes[rows])
        found.append(np.mean((codes == 11)[street.classes == 2] == painted[street.classes == 2]))
    assert found[0] > 0.95 > found[1] + 0.1
