"""Three classes as Gaussian blobs in feature space, one of them common and one rare."""

from dataclasses import replace

import numpy as np

from snapjax.geometry.pyramid import Pyramid
from snapjax.labelling.examples import Examples
from snapjax.labelling.fitting import fit_head
from snapjax.labelling.voting import smooth, vote
from snapjax.points import Chunk, Embedding, Points
from snapjax.simulation.kinds import Kind

CODES = np.array([2, 5, 14])


def blobs(noise=0.3, count=3000):
    rng = np.random.default_rng(0)
    classes = rng.choice(3, count, p=[0.85, 0.12, 0.03])
    features = (np.eye(3, 6)[classes] + rng.normal(0, noise, (count, 6))).astype(np.float32)
    rows = np.arange(count, dtype=np.int32)
    return Embedding(rng.uniform(0, 1000, (count, 3)), features, rows, rows[:, None]), CODES[classes]


def recognised(*kinds, each=500):
    """Things that a network is sure of, each kind with features of its own, in a strip 100 m long."""
    rng, which = np.random.default_rng(0), np.repeat(np.arange(len(kinds)), each)
    features = (np.eye(len(kinds), 8)[which] + rng.normal(0, 0.1, (len(which), 8))).astype(np.float32)
    truth, rows = np.array(kinds)[which], np.arange(len(which), dtype=np.int32)
    chances = (0.977 * np.eye(len(Kind))[truth] + 0.001).astype(np.float32)
    xyz, heights = rng.uniform(0, [100, 1, 1], (len(rows), 3)), np.zeros(len(rows), np.float32)
    return Embedding(xyz, features, rows, rows[:, None], None, chances, heights, 0.3), truth


def clicks(truth, per_class, codes=CODES):
    return np.concatenate([np.flatnonzero(truth == code)[:per_class] for code in codes])


def fit(embedding, rows, codes, names=None, **options):
    return fit_head([Examples(embedding, np.asarray(rows), np.asarray(codes))], names or {}, **options)


def classify(head, embedding):
    rows, none = embedding.anchor_index, np.zeros(len(embedding.anchors), int)
    pyramid = Pyramid(None, Chunk(Points(embedding.anchors)), embedding.anchors, none, [], rows, rows, none)
    pyramid = pyramid if embedding.heights is None else replace(pyramid, heights=embedding.heights)
    return head.to_points(smooth(vote(head, embedding), embedding, head.blend.rounds), pyramid)
