"""Three classes as Gaussian blobs in feature space, one of them common and one rare."""

import numpy as np

from snapjax.labelling.layers import winners
from snapjax.labelling.voting import smooth, vote
from snapjax.points import Embedding

CODES = np.array([2, 5, 14])


def blobs(noise=0.3, count=3000):
    rng = np.random.default_rng(0)
    classes = rng.choice(3, count, p=[0.85, 0.12, 0.03])
    features = (np.eye(3, 6)[classes] + rng.normal(0, noise, (count, 6))).astype(np.float32)
    rows = np.arange(count, dtype=np.int32)
    return Embedding(rng.uniform(0, 1000, (count, 3)), features, rows, rows[:, None]), CODES[classes]


def clicks(truth, per_class):
    return np.concatenate([np.flatnonzero(truth == code)[:per_class] for code in CODES])


def classify(head, embedding):
    return winners(smooth(vote(head, embedding), embedding), head.codes)
