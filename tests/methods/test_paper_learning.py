from dataclasses import replace

import jax
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from experiments.paper.baselines import BaselineTrainer
from snapjax.geometry.augment import Augmentation
from snapjax.geometry.cuts import thin
from snapjax.methods.paper.encoder import FrozenNorm, dgcnn
from snapjax.methods.paper.objectives import ViewLoss
from snapjax.methods.paper.settings import PaperSettings
from tests.training.tiny import PointNet, floors_walls_and_poles

CLOUDS, LABELS = floors_walls_and_poles()
SETTINGS = PaperSettings(steps=300, snapshots=90, points=32, clusters=3, batch=8, learning_rate=3e-3)
TRAINER = BaselineTrainer(SETTINGS, PointNet())


def fall(encoder):
    return np.mean(encoder.curve[-8:]) / np.mean(encoder.curve[:3])


def distance(first, second):
    return np.abs(first(CLOUDS) - second(CLOUDS)).mean()


def test_both_stages_learn_and_the_clusters_are_the_kinds():
    teacher = TRAINER.contrast(CLOUDS)
    assert fall(teacher) < 0.9
    assert adjusted_rand_score(LABELS, TRAINER.clusters(CLOUDS, teacher)) > 0.9
    assert fall(TRAINER.cluster(CLOUDS, teacher)) < 0.75


def test_whole_batch_contrast_learns():
    assert fall(TRAINER.batch_contrast(CLOUDS)) < 0.85


def test_the_supervised_baseline_takes_all_the_steps_and_generalises_from_few_labels():
    reports = []
    trainer = replace(TRAINER, progress=lambda *report: reports.append(report))
    baseline = trainer.supervised(CLOUDS[:12], LABELS[:12], 3)
    assert reports[-1] == ("supervised", 300, 300)
    assert np.mean(baseline(CLOUDS[12:]).argmax(axis=1) == LABELS[12:]) > 0.9


def test_fine_tuning_starts_from_the_weights_given():
    start = BaselineTrainer(replace(SETTINGS, seed=1), PointNet()).learn(CLOUDS)
    tuned = TRAINER.fine_tune(CLOUDS[:30], start)
    assert 0 < distance(tuned, start) < distance(TRAINER.learn(CLOUDS), start) / 3


def test_no_steps_leave_the_untrained_encoder():
    assert distance(BaselineTrainer(replace(SETTINGS, steps=0), PointNet()).learn(CLOUDS), TRAINER.untrained()) == 0


def test_a_frozen_norm_trains_the_function_that_inference_runs():
    encoder = TRAINER.untrained()
    features, updated = FrozenNorm(PointNet()).apply(encoder.variables, CLOUDS, train=True, mutable=["batch_stats"])
    np.testing.assert_allclose(features, encoder(CLOUDS), atol=1e-5)
    jax.tree.map(np.testing.assert_array_equal, updated["batch_stats"], encoder.variables["batch_stats"])


@pytest.mark.parametrize("stretch", [1.0, 1.3])
def test_each_axis_of_a_view_is_stretched_by_its_own_factor(stretch):
    loss = ViewLoss(PointNet(), 200, 8, Augmentation(0.0, 0.0, 1.0, 0.0, 0.0), stretch)
    views = np.asarray(loss._views(jax.random.key(0), np.ones((200, 8, 3), np.float32), thin))
    assert np.ptp(views, axis=1).max() < 1e-6
    np.testing.assert_allclose([views.min(), views.max()], [1 / stretch, stretch], rtol=0.01)
    assert np.ptp(views, axis=2).max() >= stretch - 1 - 1e-6


def test_the_settings_shape_clusternets_head():
    usual, short = (
        BaselineTrainer(settings).classifier(PointNet(), 3)
        for settings in (SETTINGS, replace(SETTINGS, short_head=True, dropout=0))
    )
    assert [(usual.hidden, usual.dropout), (short.hidden, short.dropout)] == [((512, 256), 0.5), ((512,), 0)]


@pytest.mark.parametrize(("share", "neighbours"), [(1, 20), (0.25, 5), (0.05, 4)])
def test_thinned_snapshots_have_fewer_neighbours(share, neighbours):
    assert dgcnn(PaperSettings(), share=share).k == neighbours


def test_the_default_schedule_is_the_authors():
    settings = PaperSettings()
    epochs = np.array([settings.contrast_steps, settings.cluster_steps]) * settings.batch / settings.snapshots
    assert epochs.round().tolist() == [120, 250]
