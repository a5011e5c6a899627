"""From labels and the names of their classes to a head. The constants were tuned as docs/accuracy.md describes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Float32, Int

from snapjax.errors import SnapjaxError
from snapjax.labelling.corrections import fit_corrections, shortfall_in_odds
from snapjax.labelling.examples import Examples, Seen, chance, gather
from snapjax.labelling.head import Blend, Head, softmax
from snapjax.labelling.layers import GROUND, VEGETATION
from snapjax.labelling.prior import covered_codes, fit_make_up, name_trust
from snapjax.labelling.quality import Quality
from snapjax.labelling.svm import fit_svms
from snapjax.labelling.vegetation import find_limits, fit_lifts, given_limits, layer_of
from snapjax.labelling.worth import label_worth
from snapjax.pretrained import classes as things
from snapjax.pretrained.vocabulary import Meaning, meaning_of

PRIOR, PRIOR_LABELS = 0.65, 100.0
"""The prior's exponent, which halves at this many labels a class."""
EVIDENCE, EVIDENCE_LABELS = 1.0, 0.5
"""The SVMs' exponent, of which half is reached at this many labels a class."""
SHARPNESS, SHARPNESS_LABELS = (2.0, 2.6), (3, 12)
"""See `Blend`. It rises between these many labels a class, so that enough labels can overrule a sure prior."""
FLOOR, ROUNDS, CERTAINTY, UNTAUGHT_ABOVE = 1e-3, 4, 0.6, 0.7
"""See `Blend`."""
DOUBT, BOLDNESS = (0.04, 0.1), (1.25, 0.85)
"""The certainty's factor at these expected shares of errors. A head that doubts much also errs more than it knows."""
SEEDS, SEED_WEIGHT, SURE = 28, 0.5, 0.65
"""Each class gets about this many seeds, each worth this much of a label, where the prior is at least this sure."""
SEED_SPREAD, SEED_DECAY = 0.25, 0.3
"""The exponents by which a common class gets more seeds, and by which their weight falls as the labels grow."""
FREQUENCY, FREQUENCY_LABELS = 1.5, 10.0
"""The exponent of a class's frequency, of which half is reached at this many labels a class."""
CAUTION = 0.7
"""Taken from that exponent at one label a class, where what the SVMs give each class is mostly chance."""
MOST_BIAS = 2.0
"""A bound on the log odds that a frequency adds, so that no rare class vanishes."""
RADIUS, SHRINK = 16.0, 0.6
"""With one label a class, a correction halves at this many voxels. That shrinks, by this exponent, as labels crowd."""
MANY = 60
"""Labels a class, past which the parts keep their weights."""


def fit_head(
    examples: Iterable[Examples],
    names: Mapping[int, str],
    earlier: Seen | None = None,
    vegetation_heights: tuple[float, float] | None = None,
    listed: Collection[int] = (),
) -> Head:
    """Fit on the chunks of one survey, read one at a time. Those with no labels add to the sample of the scene.

    Args:
        names: Of the classes. One that has no label takes part if the pretrained network knows its name.
        earlier: Another head's labels, to add to.
        vegetation_heights: Where classes 3 and 4 end. By default, where the labels put it.
        listed: The classes of the labelling page. There every label may be a correction, so a name that agrees with
            its ASPRS code is believed even if no label bears it out.
    """
    labels, scene, voxel = gather(examples, earlier)
    has_network = scene.chances.shape[1] > 1
    codes = head_classes(labels.codes.tolist(), names, has_network)
    if len(codes) < 2:
        raise SnapjaxError(f"Labels of at least two classes are needed, and these have {len(codes)}.")
    classes, worth = np.searchsorted(codes, labels.codes), label_worth(labels, scene, voxel)
    # In the prior, a label's worth scales the probabilities of its kinds.
    kinds = labels.chances * worth[:, None]
    meanings, trust = [Meaning()] * len(codes), np.zeros(len(codes))
    if has_network:
        meanings, trust = _believed(codes.tolist(), names, listed, kinds, classes)

    limits = _limits(codes, meanings, trust, labels, vegetation_heights)
    is_layer = np.isin(codes, VEGETATION) & bool(len(limits))
    firsts, columns = np.unique(np.where(is_layer, is_layer.argmax(), np.arange(len(codes))), return_inverse=True)
    if has_network:
        merged = [meaning_of(0, "vegetation") if is_layer[first] else meanings[first] for first in firsts]
        told = merged, trust[firsts], kinds, columns[classes]
        make_up, covered = fit_make_up(*told), covered_codes(*told)
    else:
        make_up, covered = np.append(np.full(len(firsts), 1 / len(firsts)), 1e-37)[None].astype(np.float32), []

    per_class = min(float(worth.sum()) / len(codes), MANY)
    seeds, seed_classes = _seeds(scene, make_up, codes, firsts, limits)
    weights = np.append(worth, np.full(len(seeds), SEED_WEIGHT * (3 / (3 + per_class)) ** SEED_DECAY))
    svms = fit_svms(
        np.concatenate([labels.features, scene.features[seeds]]), np.append(classes, seed_classes), weights, len(codes)
    )

    prior = PRIOR * PRIOR_LABELS / (PRIOR_LABELS + per_class) if has_network else 1.0
    evidence = EVIDENCE * per_class / (per_class + EVIDENCE_LABELS)
    sharpness = float(np.interp(per_class, SHARPNESS_LABELS, SHARPNESS))
    lifts, bias = fit_lifts(labels, limits, voxel), np.zeros(len(firsts), np.float32)
    # Between two classes on the ground, such as road and terrain, the lower point is no likelier to be class 2.
    on_ground = [
        code for code, each, t in zip(codes, meanings, trust, strict=True) if not t or each.surely & things.GROUND
    ]
    head = Head(
        codes=codes,
        columns=columns,
        make_up=make_up,
        svms=svms,
        bias=bias,
        corrections=lifts,  # this and the quality follow below
        blend=Blend(prior, evidence, sharpness, FLOOR, ROUNDS, CERTAINTY, UNTAUGHT_ABOVE),
        limits=limits,
        lifts=lifts,
        ground_by_point=np.asarray(on_ground == [GROUND] and has_network),
        covered=np.array(covered, int),
        labels=labels,
        quality=Quality(np.asarray(np.nan), np.asarray(0.0)),
    )
    crowding = (3 / (2 + np.median(np.bincount(classes, minlength=len(codes))))) ** SHRINK
    pull = FREQUENCY * per_class / (per_class + FREQUENCY_LABELS)
    if has_network:  # without one, the prior knows no shares to fall back on
        pull -= CAUTION / max(per_class, 1) ** 2
    return _adjusted(head, scene.take(np.arange(0, len(scene.xyz), 2)), pull, RADIUS * voxel * crowding)


def _adjusted(head: Head, scene: Seen, pull: float, radius: float) -> Head:
    """With the parts that depend on the prior and the SVMs: the frequencies, the corrections and the quality."""
    allowed_for = (scene.chances @ head.make_up).mean(axis=0)[:-1] ** head.blend.prior
    odds = head.log_odds(scene.features, scene.chances)[:, :-1]
    head, labels = replace(head, bias=_frequency_bias(odds, allowed_for, pull)), head.labels

    columns = head.columns[np.searchsorted(head.codes, labels.codes)]
    shortfall = shortfall_in_odds(head.log_odds(labels.features, labels.chances), columns)
    corrections = fit_corrections(labels.xyz, labels.features, shortfall, radius, float(head.svms.gamma))
    head = replace(head, corrections=corrections)

    # Smoothing multiplies a vote by its surroundings', which are much like it.
    votes = softmax(2 * np.log(head.votes(scene.xyz, scene.features, scene.chances) + 1e-30))
    quality = Quality.of(head.calibrated(votes), votes[:, -1])
    certainty = CERTAINTY * float(np.interp(quality.errors, DOUBT, BOLDNESS))
    return replace(head, quality=quality, blend=head.blend._replace(certainty=certainty))


def head_classes(labelled: Iterable[int], names: Mapping[int, str], has_network: bool) -> Int[np.ndarray, " classes"]:
    """The codes that have a label, or a name that the network knows."""
    known = (code for code, name in names.items() if has_network and any(meaning_of(code, name)))
    return np.array(sorted({*labelled, *known}), int)


def _believed(
    codes: list[int],
    names: Mapping[int, str],
    listed: Collection[int],
    kinds: Float[np.ndarray, "labels kinds"],
    classes: Int[np.ndarray, " labels"],
) -> tuple[list[Meaning], Float[np.ndarray, " classes"]]:
    """What each name means, and how far it is trusted."""
    meanings = [meaning_of(code, names[code]) if code in names else Meaning() for code in codes]
    is_standard = [
        code in listed and bool(each.surely) and each == meaning_of(code, "")
        for code, each in zip(codes, meanings, strict=True)
    ]
    return meanings, np.where(is_standard, 1, name_trust(meanings, kinds, classes))


def _limits(
    codes: Int[np.ndarray, " classes"],
    meanings: Sequence[Meaning],
    trust: Float[np.ndarray, " classes"],
    labels: Seen,
    given: tuple[float, float] | None,
) -> np.ndarray:
    """Those of the vegetation's layers, or none: codes 3, 4 and 5 may also stand for something else altogether."""
    layers = [code for code in codes.tolist() if code in VEGETATION]
    is_plant = np.array([each.surely <= things.VEGETATION for each in meanings]) & (trust > 0)
    if len(layers) < 2 or not (given or is_plant[np.isin(codes, layers)].all()):
        return np.zeros(0)
    limits = given_limits(layers, given) if given else find_limits(layers, labels)
    return np.zeros(0) if limits is None else limits


def _seeds(
    scene: Seen,
    make_up: Float32[np.ndarray, "kinds columns"],
    codes: Int[np.ndarray, " classes"],
    firsts: Int[np.ndarray, " columns-1"],
    limits: np.ndarray,
) -> tuple[Int[np.ndarray, " seeds"], Int[np.ndarray, " seeds"]]:
    """Rows of the scene whose class the prior is sure of, and those classes.

    People click what is wrong, so their labels alone would show the SVMs nothing but the exceptions.
    """
    prior = (scene.chances @ make_up)[:, :-1]
    classes = firsts[prior.argmax(axis=1)]
    if len(limits):
        plants = np.isin(codes[classes], VEGETATION)
        classes[plants] = np.searchsorted(codes, layer_of(scene.heights[plants], limits))
    is_sure, luck, found = prior.max(axis=1) > SURE, chance(scene.xyz[:, ::-1]), []
    for index in range(len(codes)):
        rows = np.flatnonzero(is_sure & (classes == index))
        count = int(SEEDS * (len(rows) * len(codes) / len(classes)) ** SEED_SPREAD)
        found.append(rows[np.unique(luck[rows], return_index=True)[1][:count]])
    seeds = np.concatenate(found)
    return seeds, classes[seeds]


def _frequency_bias(
    log_odds: Float32[np.ndarray, "sample columns"], allowed_for: Float[np.ndarray, " columns"], pull: float
) -> Float32[np.ndarray, " columns"]:
    """The SVMs treat all classes alike, but a street has a hundred points of ground to each one of wire.

    Frequencies are found by expectation-maximisation (Saerens et al. 2002), less what the prior has `allowed_for`.
    """
    bias = np.zeros(log_odds.shape[1])
    for _ in range(3):
        found = softmax(2 * (log_odds + bias)).mean(axis=0)
        wanted = pull * np.log((found + 1e-3) / (allowed_for + 1e-3))
        wanted = MOST_BIAS * np.tanh((wanted - (wanted.max() + wanted.min()) / 2) / MOST_BIAS)
        bias += (wanted - bias) / (1 - 2 * min(pull, 0))  # a negative pull would overshoot
    return bias.astype(np.float32)
