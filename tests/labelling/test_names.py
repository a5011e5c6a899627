"""What the pretrained network and the classes' names add to the labels."""

from dataclasses import replace

import numpy as np
import pytest

from snapjax.labelling.head import Head
from snapjax.pretrained.vocabulary import meaning_of
from snapjax.simulation.kinds import Kind
from tests.labelling.blobs import classify, clicks, fit, recognised

TOWN = Kind.SOIL, Kind.CROWN, Kind.ROOF, Kind.FACADE, Kind.VEHICLE
NAMES = {2: "ground", 5: "tree", 6: "building"}


def town(names=NAMES, per_class=1, kinds=TOWN[:3]):
    """The head from labels on these kinds, which get the names' codes in order, and what each kind becomes."""
    embedding, truth = recognised(*TOWN)
    head = fit(embedding, clicks(truth, per_class, kinds), np.repeat(list(names)[: len(kinds)], per_class), names)
    classes, confidence = classify(head, embedding)
    return (
        head,
        {kind: set(classes[truth == kind].tolist()) for kind in TOWN},
        ((classes == 1) | (confidence < 0.5))[truth == Kind.VEHICLE],
    )


@pytest.mark.parametrize("name", ["Cars", "parked_car", " VEHICLE.", "buses"])
def test_a_name_is_known_however_it_is_spelt(name):
    assert meaning_of(64, name).surely == {Kind.VEHICLE}


def test_a_name_outranks_its_code_and_a_negation_is_the_rest():
    assert meaning_of(6, "bed").surely == {Kind.FURNITURE}
    assert meaning_of(6, "Gebäude") == meaning_of(64, "building")
    assert not any(meaning_of(64, "Gebäude"))
    assert all(
        meaning_of(64, name).is_rest for name in ("not ground", "non-ground", "nonground", "above ground", "Other")
    )


def test_one_roof_gets_the_walls_and_what_nobody_taught_is_doubted():
    head, found, is_doubted = town()
    assert (found[Kind.SOIL], found[Kind.CROWN], found[Kind.ROOF], found[Kind.FACADE]) == ({2}, {5}, {6}, {6})
    assert is_doubted.all()
    assert head.quality.untaught == pytest.approx(0.2, abs=0.03)
    assert "looks like none of them" in head.quality.describe()


def test_a_class_for_the_rest_takes_what_nobody_taught():
    assert town(NAMES | {64: "other"})[1][Kind.VEHICLE] == {64}


def test_a_listed_class_needs_no_label_if_its_name_is_known():
    head, found, _ = town(NAMES | {64: "car", 65: "xyzzy"}, kinds=TOWN[:1])
    assert (found[Kind.ROOF], found[Kind.VEHICLE], head.codes.tolist()) == ({6}, {64}, [2, 5, 6, 64])


def test_labels_overrule_names():
    _, found, _ = town({2: "ground", 6: "building", 5: "tree"}, per_class=3)
    assert (found[Kind.CROWN], found[Kind.ROOF]) == ({6}, {5})


def test_unknown_names_work_and_cover_the_old_classes_that_their_labels_lie_on():
    head, found, _ = town({64: "Boden", 65: "Baum", 66: "Dach"})
    assert (found[Kind.SOIL], found[Kind.CROWN], found[Kind.ROOF]) == ({64}, {65}, {66})
    assert head.taught == [2, 5, 6, 64, 65, 66]


def test_a_correction_mends_its_place_and_no_other():
    embedding, truth = recognised(*TOWN)
    rows = clicks(truth, 3, TOWN[:3])
    crown = np.flatnonzero(truth == Kind.CROWN)[3:]
    wrong = crown[embedding.anchors[crown, 0].argmin()]
    classes, _ = classify(fit(embedding, [*rows, wrong], [*np.repeat([*NAMES], 3), 6], NAMES), embedding)
    apart = np.linalg.norm(embedding.anchors[crown] - embedding.anchors[wrong], axis=1)
    assert np.mean(classes[crown[apart < 1]] == 6) > 0.7
    assert (classes[crown[apart > 20]] == 5).all()


def test_a_painted_patch_teaches_as_a_few_clicks_would():
    embedding, truth = recognised(*TOWN)
    rows, crown = clicks(truth, 3, TOWN[:3]), np.flatnonzero(truth == Kind.CROWN)[3:]
    anchors, patch, others = embedding.anchors.copy(), crown[:300], crown[300:]
    anchors[patch] = anchors[patch] * 0.001 - 30
    embedding = replace(embedding, anchors=anchors)
    head = fit(embedding, [*rows, *patch], [*np.repeat([*NAMES], 3), *[6] * len(patch)], NAMES)
    classes, _ = classify(head, embedding)
    assert (classes[patch] == 6).all()
    assert (classes[others] == 5).mean() > 0.9


@pytest.mark.parametrize(
    ("labelled", "given", "limits"),
    [
        ([0.2, 1, 9], None, (0.5, 1.5)),
        ([0.2, 1, 9], (2, 5), (2, 5)),
        ([0.2, 1.9, 1.8, 2.1, 4.8, 4.9, 5.1, 5.2, 9], None, (2, 5)),
    ],
)
def test_vegetation_is_split_by_height(labelled, given, limits):
    embedding, truth = recognised(Kind.BUSH, Kind.ROOF)
    heights = np.random.default_rng(1).uniform(0, 10, len(truth)).astype(np.float32)
    heights[: len(labelled)] = labelled
    embedding = replace(embedding, heights=heights)
    codes = 3 + np.searchsorted((0.5, 1.5) if given else limits, labelled)
    names = {3: "low vegetation", 4: "medium vegetation", 5: "high vegetation", 6: "roof"}
    head = fit(embedding, [*range(len(codes)), 999], [*codes, 6], names, vegetation_heights=given)
    classes, _ = classify(Head.from_arrays(head.arrays()), embedding)
    assert np.mean(classes[:500] == 3 + np.searchsorted(limits, heights[:500])) > 0.9
    assert set(classes[500:]) == {6}


def test_codes_3_to_5_with_other_meanings_are_not_split():
    head, found, _ = town({3: "floor", 4: "tree", 5: "roof"})
    assert (found[Kind.CROWN], found[Kind.ROOF], len(head.limits)) == ({4}, {5}, 0)


def test_two_corrections_do_not_move_a_limit_of_the_vegetation():
    embedding, truth = recognised(Kind.BUSH, Kind.ROOF)
    heights = np.zeros(len(truth), np.float32)
    heights[:5] = 0.2, 0.9, 0.95, 1.3, 9
    names = {3: "low vegetation", 4: "medium vegetation", 5: "high vegetation", 6: "roof"}
    head = fit(replace(embedding, heights=heights), [0, 1, 2, 3, 4, 999], [3, 3, 3, 4, 5, 6], names)
    np.testing.assert_allclose(head.limits, (0.5, 1.5))


def test_many_corrections_near_a_limit_do_not_end_the_split_by_height():
    embedding, truth = recognised(Kind.BUSH, Kind.ROOF)
    heights = np.zeros(len(truth), np.float32)
    heights[:31] = [0.7] * 15 + [0.3] * 15 + [9]
    names = {3: "low vegetation", 4: "medium vegetation", 5: "high vegetation", 6: "roof"}
    head = fit(replace(embedding, heights=heights), [*range(31), 999], [3] * 15 + [4] * 15 + [5, 6], names)
    assert len(head.limits) == 2
