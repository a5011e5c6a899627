import pickle

import numpy as np
import pytest
from scipy.spatial import cKDTree

from snapjax.points import Margin, Points
from snapjax.survey import Survey, scans
from snapjax.survey.boxes import Box
from snapjax.survey.chunks import plan_blocks, plan_chunks, plans_round, read_chunk
from snapjax.survey.matching import copies_of, nearest_point
from snapjax.survey.stores import Batch, DiskStore

MARGIN = Margin(near=3.0, far=12.0, cell=2.0, origin=(0.3, 0.3, 0.3))
CORNER = np.array([770_000, 6_277_000, 0])


def field(count=20_000, seed=0):
    return CORNER + np.random.default_rng(seed).random((count, 3)) * [100, 60, 5]


def as_tiles(folder, xyz, across=3):
    for index, rows in enumerate(np.array_split(np.argsort(xyz[:, 0]), across)):
        np.save(folder / f"{index}.npy", xyz[rows])
    return folder


def as_set(xyz):
    return set(map(tuple, xyz))


@pytest.mark.parametrize("piece_points", [1500, 8000, 15_000, 30_000])
def test_each_point_is_one_chunks_own_and_has_its_whole_margin(tmp_path, piece_points):
    xyz = field()
    survey = Survey(as_tiles(tmp_path, xyz), piece_points=piece_points)
    seen = {tile: np.zeros(tile.count, int) for tile in survey.tiles}
    squares = np.floor((xyz - MARGIN.origin)[:, :2] / MARGIN.cell)
    by_height = np.argsort(xyz[:, 2])
    is_lowest = np.isin(np.arange(len(xyz)), by_height[np.unique(squares[by_height], axis=0, return_index=True)[1]])
    for plan in plan_chunks(survey, MARGIN):
        chunk = read_chunk(survey, plan, MARGIN)
        own, held = chunk.points.xyz[chunk.own], as_set(chunk.points.xyz)
        assert len(held) == len(chunk.points)
        assert len(own) <= 1.2 * piece_points
        for tile, rows, part in chunk.by_tile():
            seen[tile][rows] += 1
            np.testing.assert_array_equal(own[part], np.load(tile.name)[rows])
        distance = cKDTree(own[:, :2]).query(xyz[:, :2])[0]
        assert as_set(xyz[distance < MARGIN.near]) <= held
        assert as_set(xyz[is_lowest & (distance < MARGIN.far)]) <= held | as_set(chunk.far)
    assert all((times == 1).all() for times in seen.values())


def test_small_tiles_are_one_chunk(tmp_path):
    survey = Survey(as_tiles(tmp_path, field(), 6))
    [plan] = plan_chunks(survey, MARGIN)
    assert len(read_chunk(survey, plan, MARGIN).points) == survey.count


def test_a_stray_point_does_not_pull_the_survey_into_a_margin(tmp_path):
    xyz = field()
    as_tiles(tmp_path, xyz, 10)
    np.save(tmp_path / "0.npy", np.vstack([np.load(tmp_path / "0.npy"), CORNER + 1e6]))
    survey = Survey(tmp_path, piece_points=2500)
    assert max(len(read_chunk(survey, plan, MARGIN).points) for plan in plan_chunks(survey, MARGIN)) < len(xyz) / 3


def test_a_heap_of_equal_points_is_not_divided_for_ever():
    assert len(plan_chunks(Survey(np.ones((5000, 3)), piece_points=1000), MARGIN)) == 1


def test_workers_and_a_full_scratch_cache_give_the_same_chunks(tmp_path, monkeypatch):
    survey = Survey(as_tiles(tmp_path, field()), piece_points=4000)
    expected = [read_chunk(survey, plan, MARGIN).points.xyz for plan in plan_chunks(survey, MARGIN)]
    monkeypatch.setattr(scans, "SPILLED_POINTS", 7000)
    sent = pickle.dumps((survey, plan_chunks(survey, MARGIN)))
    assert len(sent) < expected[0].nbytes * len(expected)
    survey, their_plots = pickle.loads(sent)
    for plan, xyz in zip(their_plots, expected, strict=True):
        np.testing.assert_array_equal(read_chunk(survey, plan, MARGIN).points.xyz, xyz)


def test_sweeps_without_a_crs_that_cover_one_area_are_kept_apart(tmp_path):
    for seed in range(2):
        np.save(tmp_path / f"{seed}.npy", field(3000, seed))
    found = plan_blocks(Survey(tmp_path), MARGIN)
    assert [(len(block.tiles), block.plans[0].neighbours) for block in found] == [(1, ()), (1, ())]


def test_samples_come_from_every_tile(tmp_path):
    xyz = field()
    samples = Survey(as_tiles(tmp_path, xyz), piece_points=5000).samples(6, 800)
    assert len(samples) == 6
    assert all(500 < len(sample) < 1200 for sample in samples)
    assert {int((sample.xyz[:, 0].mean() - CORNER[0]) / 100 * 3) for sample in samples} == {0, 1, 2}


def test_a_large_survey_is_computed_only_round_its_labels_and_some_random_spots(tmp_path, monkeypatch):
    monkeypatch.setattr("snapjax.survey.chunks.SAMPLE_POINTS", 100)
    xyz = field()
    survey, places = Survey(as_tiles(tmp_path, xyz), piece_points=2000), xyz[:20]
    chunks = [read_chunk(survey, plan, MARGIN) for plan in plans_round(survey, MARGIN, places)]
    own = np.concatenate([chunk.points.xyz[chunk.own] for chunk in chunks])
    assert len(chunks) > 1
    assert len(as_set(own)) == len(own) > 5 * len(places)
    assert as_set(places) <= as_set(own)
    assert sum(len(chunk.points) for chunk in chunks) < len(xyz) / 5
    for chunk in chunks:
        assert len(as_set(chunk.points.xyz)) == len(chunk.points)
        gaps = cKDTree(chunk.points.xyz[chunk.own, :2]).query(xyz[:, :2])[0]
        assert as_set(xyz[gaps < 0.4 * MARGIN.near]) <= as_set(chunk.points.xyz)
        assert len(chunk.far) > 0


def test_the_disk_store_returns_what_a_mask_would():
    xyz = field()
    whole = Batch(
        Points(xyz, {"red": np.arange(len(xyz), dtype=np.uint16)}), np.arange(len(xyz)), np.ones(len(xyz), int)
    )
    store = DiskStore([whole[np.arange(9000)], whole[np.arange(9000, len(xyz))]])
    box = Box(xyz[3, :2], xyz[3, :2] + 20)
    found = Batch.join(list(store.within(box)))
    assert sorted(found.rows) == np.flatnonzero(box.holds(xyz)).tolist()
    np.testing.assert_array_equal(found.points.xyz, xyz[found.rows])
    np.testing.assert_array_equal(found.points.channels["red"], found.rows)


def test_points_on_the_grid_of_the_search_are_found():
    xyz = (field() - CORNER).round(3)
    assert len(copies_of(xyz[::-1], xyz, 0.01)[0]) == len(xyz)


def test_matching_agrees_with_scipy():
    xyz, places = field(), field(300, seed=1)
    distance, rows = cKDTree(xyz).query(places, distance_upper_bound=0.6)
    found, nearest, how_far = nearest_point(xyz, places, 0.6)
    assert 0 < len(found) < len(places)
    np.testing.assert_array_equal(found, np.flatnonzero(np.isfinite(distance)))
    np.testing.assert_array_equal(nearest, rows[found])
    np.testing.assert_allclose(how_far, distance[found])

    rows, which = copies_of(np.vstack([xyz, xyz[[7]]]), xyz[[9, 7]])
    assert (rows.tolist(), which.tolist()) == ([7, 9, len(xyz)], [1, 0, 1])
