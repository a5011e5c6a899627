"""Drawing the `scene` preset's training pairs from the samples of a survey."""

from collections.abc import Iterable, Sequence

import jax
import numpy as np
from jaxtyping import Int

from snapjax.methods.scene.graphs import PATCH_PAIRS, cut_patch, near_seeds, standardised
from snapjax.methods.scene.inputs import SceneViews
from snapjax.methods.scene.objectives import Pairs

MOST_PAIRS = 2**16
LONGEST_WALK = 20


def draw_pairs(
    scenes: Iterable[SceneViews], points: Sequence[int], rng: np.random.Generator, in_patches: bool = False
) -> Pairs:
    """Each scene gives pairs in proportion to its `points`. Only one scene is in memory at a time."""
    total = min(MOST_PAIRS, 2 ** int(np.ceil(np.log2(sum(points) + 1))))  # few sizes, so few compilations
    unit = min(PATCH_PAIRS, total) if in_patches else 1
    shares = np.diff(np.round(np.cumsum([0, *points]) * (total // unit) / sum(points)).astype(int))
    drawn, patches = [], []
    for scene, share in zip(scenes, shares, strict=True):
        for count in [unit] * share if in_patches else [share] * bool(share):
            seeds, among = near_seeds(scene, rng) if in_patches else (None, np.arange(len(scene)))
            anchors = np.sort(rng.choice(among, count, replace=count > len(among)))
            (offsets, counts), partners = scene.members(anchors), _walk(scene, anchors, rng)
            drawn.append((scene[anchors], scene[partners], offsets.astype(np.float16), counts))
            if seeds is not None:
                patches.append(cut_patch(scene, seeds, np.stack([anchors, partners])))
    anchor_views, partner_views, offsets, counts = jax.tree.map(lambda *parts: np.concatenate(parts), *drawn)
    mean = anchor_views.snapshots.mean(axis=0, dtype=np.float64).astype(np.float32)
    scale = anchor_views.snapshots.std(axis=0, dtype=np.float64).astype(np.float32) + np.float32(0.02)
    views = (view.standardised(mean, scale) for view in (anchor_views, partner_views))
    return Pairs(
        next(views),
        next(views),
        offsets,
        counts,
        mean,
        scale,
        np.full(total, -1, np.int32),
        np.arange(total, dtype=np.int32),
        standardised(jax.tree.map(lambda *each: np.stack(each), *patches), mean, scale) if patches else None,
    )


def _walk(scene: SceneViews, start: Int[np.ndarray, " pairs"], rng: np.random.Generator) -> Int[np.ndarray, " pairs"]:
    """Where random walks end. They prefer like neighbours, so they tend to stay on one object."""
    lengths, at = rng.integers(0, LONGEST_WALK + 1, len(start)), start.copy()
    for step in range(LONGEST_WALK):
        walking = np.flatnonzero(lengths > step)
        weights = scene.affinity[at[walking], 1:].cumsum(axis=1)
        choice = (weights < rng.random((len(walking), 1)) * weights[:, -1:]).sum(axis=1)
        at[walking] = scene.neighbours[at[walking], 1 + choice]
    return at


def balance(pairs: Pairs, clusters: Int[np.ndarray, " pairs"], rng: np.random.Generator) -> Pairs:
    """The same pairs with their clusters, scheduled so that every cluster comes up equally often."""
    weights = 1 / np.bincount(clusters)[clusters]
    runs = np.split(np.arange(len(clusters)), 1 if pairs.patches is None else len(pairs.patches.anchors))
    schedule = [rng.choice(run, len(run), p=weights[run] / weights[run].sum()) for run in runs]  # each in its patch
    return pairs._replace(clusters=clusters, schedule=np.concatenate(schedule).astype(np.int32))
