import pickle
import struct

import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList

from snapjax.errors import SnapjaxError
from snapjax.io import check_output, open_scan, write_classified
from tests.io.samples import assert_only_class_and_confidence_differ, classify, make_las, read


def patch(path, position, layout, *values):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, position, *values)
    path.write_bytes(data)


@pytest.mark.parametrize("suffix", [".las", ".LAZ"])
@pytest.mark.parametrize("point_format", range(11))
def test_every_point_format_is_read_and_copied(tmp_path, point_format, suffix):
    path, out = make_las(tmp_path / f"in{suffix}", point_format), tmp_path / f"out{suffix}"
    original, las, cloud = path.read_bytes(), laspy.read(path), read(path)
    np.testing.assert_array_equal(cloud.xyz, las.xyz)
    np.testing.assert_array_equal(cloud.classes, las.classification)
    assert cloud.channels.keys() >= {"intensity", "return_number", "number_of_returns"}
    for name, values in cloud.channels.items():
        np.testing.assert_array_equal(values, las[name])
    assert_only_class_and_confidence_differ(path, out, *classify(path, out))
    assert path.read_bytes() == original


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_chunks_join_up(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("snapjax.io.cloud.CHUNK", 64)
    path, out = make_las(tmp_path / f"in{suffix}", 7), tmp_path / f"out{suffix}"
    scan = pickle.loads(pickle.dumps(open_scan(path)))
    assert [len(chunk) for chunk in scan.chunks()] == [64, 64, 64, 8]
    np.testing.assert_array_equal(scan.read().xyz, laspy.read(path).xyz)
    assert_only_class_and_confidence_differ(path, out, *classify(path, out))


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_no_point_and_one_point(tmp_path, count, suffix):
    path, out = make_las(tmp_path / f"in{suffix}", count=count), tmp_path / f"out{suffix}"
    assert read(path).xyz.shape == (count, 3)
    assert_only_class_and_confidence_differ(path, out, *classify(path, out))
    assert len(read(out)) == count


@pytest.mark.parametrize("point_format", [1, 6])
def test_withheld_and_noise_points_are_not_usable(tmp_path, point_format):
    def change(las):
        las.classification, las.withheld = [2, 7, 18, 2, 9], [0, 0, 0, 1, 0]

    cloud = read(make_las(tmp_path / "in.laz", point_format, 5, change=change))
    assert cloud.usable.tolist() == [True, False, False, False, True]


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_evlrs_and_a_crs_stored_there_are_kept(tmp_path, suffix):
    def change(las):
        crs = WktCoordinateSystemVlr(pyproj.CRS(2994).to_wkt())
        las.evlrs = VLRList([laspy.VLR("survey", 7, "notes", bytes(range(256)) * 300), crs])

    path, out = make_las(tmp_path / "in.laz", 6, change=change), tmp_path / f"out{suffix}"
    assert_only_class_and_confidence_differ(path, out, *classify(path, out))
    assert len(laspy.read(out).evlrs) == 2
    assert open_scan(out).frame.across == 0.3048


def test_waveforms_from_several_channels_are_not_given_to_the_compressor(tmp_path):
    def change(las):
        las.scanner_channel = np.arange(200) % 2

    path, out = make_las(tmp_path / "in.las", 9, change=change), tmp_path / "out.las"
    with pytest.raises(SnapjaxError, match=r"Write \.las instead"):
        check_output(tmp_path / "out.laz", open_scan(path))
    assert_only_class_and_confidence_differ(path, out, *classify(path, out))


def test_waveforms_after_the_points_are_kept(tmp_path):
    path, out = make_las(tmp_path / "in.las", 4), tmp_path / "out.las"
    waveforms = struct.pack("<H16sHQ32s", 0, b"LASF_Spec", 65535, 5, b"") + b"waves"
    patch(path, 227, "<Q", path.stat().st_size)
    path.write_bytes(path.read_bytes() + waveforms)
    for highest in (20, 64):
        classify(path, out, highest)
        assert out.read_bytes()[laspy.read(out).header.start_of_waveform_data_packet_record :] == waveforms


@pytest.mark.parametrize(("old", "new"), [(0, 6), (1, 6), (2, 7), (3, 7), (4, 9), (5, 10)])
def test_a_class_above_31_moves_to_the_matching_new_format(tmp_path, old, new):
    def change(las):
        las.header.add_crs(pyproj.CRS(32632))
        las.add_extra_dim(laspy.ExtraBytesParams("amplitude", "i2"))
        las["amplitude"] = np.arange(200)

    path, out = make_las(tmp_path / "in.las", old, change=change), tmp_path / "out.laz"
    classes, _ = classify(path, out, highest=200)
    before, after = laspy.read(path), laspy.read(out)
    assert (after.point_format.id, str(after.header.version)) == (new, "1.4")
    for name in set(before.point_format.dimension_names) - {"classification", "scan_angle_rank"}:
        np.testing.assert_array_equal(after[name], before[name], name)
    np.testing.assert_allclose(after.scan_angle * 0.006, before.scan_angle_rank, atol=0.0031)
    np.testing.assert_array_equal(after.classification, classes)
    assert after.header.global_encoding.wkt
    assert pyproj.CRS(after.vlrs.get("WktCoordinateSystemVlr")[0].string).to_epsg() == 32632
    assert list(after.header.number_of_points_by_return[:5]) == list(before.header.number_of_points_by_return[:5])


@pytest.mark.parametrize("code", [-1, 1200])
def test_a_class_that_las_cannot_hold_stops_before_and_at_the_write(tmp_path, code):
    path, out = make_las(tmp_path / "in.las", count=1), tmp_path / "out.laz"
    with pytest.raises(SnapjaxError, match=f"out.laz: cannot hold class {code}.* 255"):
        check_output(out, open_scan(path), [2, code])
    with pytest.raises(SnapjaxError, match=f"cannot hold class {code}"):
        classify(path, out, highest=code)
    assert list(tmp_path.iterdir()) == [path]


def test_copc_records_are_dropped(tmp_path):
    def change(las):
        las.vlrs.append(laspy.VLR("cop?", 1, "", bytes(160)))
        las.evlrs = VLRList([laspy.VLR("cop?", 1000, "", bytes(32)), laspy.VLR("qgis", 0, "", b"statistics")])

    path, out = make_las(tmp_path / "in.copc.laz", 6, change=change), tmp_path / "out.laz"
    path.write_bytes(path.read_bytes().replace(b"cop?", b"copc"))  # laspy will not write these
    classify(path, out)
    after = laspy.read(out)
    assert [vlr.user_id for vlr in [*after.vlrs, *after.evlrs]] == ["LASF_Spec", "qgis"]


def test_accented_header_text_and_a_crs_that_will_not_parse_are_kept(tmp_path):
    def change(las):
        las.vlrs.append(laspy.VLR("LASF_Projection", 2112, "G?om?tre", b"PROJCS[broken\0\0\0"))
        las.vlrs.append(laspy.VLR("soci?t?", 1, "", b""))

    path, out = make_las(tmp_path / "in.las", change=change), tmp_path / "out.laz"
    patch(path, 26, "32s", "Société".encode("latin-1"))
    path.write_bytes(path.read_bytes().replace(b"G?om?tre", b"G\xe9om\xe8tre").replace(b"soci?t?", b"soci\xe9t\xe9"))
    classify(path, out)
    records_end = struct.unpack_from("<I", path.read_bytes(), 96)[0]
    for part in (slice(0, 94), slice(227, records_end)):
        assert out.read_bytes()[part] == path.read_bytes()[part]
    assert open_scan(out).notes[-1] == "units: metres (assumed, since its CRS will not parse)"


def test_our_own_output_can_be_classified_again(tmp_path):
    first, second = tmp_path / "first.laz", tmp_path / "second.laz"
    _, confidence = classify(make_las(tmp_path / "in.las", 6), first)
    np.testing.assert_array_equal(read(first).confidence, confidence)
    assert_only_class_and_confidence_differ(first, second, *classify(first, second, highest=9))
    assert list(laspy.read(second).point_format.extra_dimension_names) == ["confidence"]


@pytest.mark.parametrize(("name", "kind"), [("confidence", "u1"), ("Confidence", "f4"), ("confidence", "f4")])
def test_another_programs_confidence_is_kept(tmp_path, name, kind):
    def change(las):
        las.add_extra_dim(laspy.ExtraBytesParams(name, kind))
        las[name] = np.arange(200) % 2

    out = tmp_path / "out.las"
    _, confidence = classify(make_las(tmp_path / "in.las", change=change), out)
    np.testing.assert_array_equal(laspy.read(out)[name], np.arange(200) % 2)
    np.testing.assert_array_equal(read(out).confidence, confidence)


@pytest.mark.parametrize("size", [4, 8, 30])
def test_extra_bytes_that_no_record_describes_are_kept(tmp_path, size):
    def change(las):
        las.add_extra_dims([laspy.ExtraBytesParams(f"b{index}", "u1") for index in range(size)])
        las[f"b{size - 1}"] = np.arange(200)

    path, out = make_las(tmp_path / "in.las", change=change), tmp_path / "out.las"
    path.write_bytes(path.read_bytes().replace(b"LASF_Spec", b"something"))
    _, confidence = classify(path, out)
    after = laspy.read(out)
    np.testing.assert_array_equal(after["confidence"], confidence)
    assert after.points.array.view("u1").reshape(200, -1)[:, -5].tolist() == list(range(200))


def test_a_laz_of_one_vast_chunk_is_read_in_little_memory(tmp_path):
    path = make_las(tmp_path / "in.laz")
    xyz = read(path).xyz
    patch(path, 227 + 54 + 12, "<I", 4_000_000_000)
    np.testing.assert_array_equal(read(path).xyz, xyz)


def test_a_las_cut_at_a_record_boundary_is_refused_on_opening(tmp_path):
    path = make_las(tmp_path / "in.las", 0)
    path.write_bytes(path.read_bytes()[: -50 * 20])
    with pytest.raises(SnapjaxError, match=r"in\.las: the header promises 200 points, but the file holds 150"):
        open_scan(path)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_a_header_that_claims_billions_is_refused_on_opening(tmp_path, suffix):
    path = make_las(tmp_path / f"in{suffix}", 6)
    patch(path, 247, "<Q", 3_000_000_000)
    with pytest.raises(SnapjaxError, match="promises 3,000,000,000 points"):
        open_scan(path)


@pytest.mark.parametrize("point_format", [3, 6])
def test_a_laz_that_claims_a_few_more_is_refused(tmp_path, point_format):
    path = make_las(tmp_path / "in.laz", point_format)
    patch(path, *((107, "<I") if point_format == 3 else (247, "<Q")), 300)
    with pytest.raises(SnapjaxError, match="truncated or damaged"):
        read(path)


@pytest.mark.parametrize("claimed", [0, 120, 199])
@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize("point_format", [3, 6])
def test_points_that_the_header_does_not_count_are_not_lost_silently(tmp_path, point_format, suffix, claimed):
    def change(las):
        las.evlrs = VLRList([laspy.VLR("survey", 1, "", b"abc")] * (point_format == 6))

    path = make_las(tmp_path / f"in{suffix}", point_format, change=change)
    patch(path, *((107, "<I") if point_format == 3 else (247, "<Q")), claimed)
    with pytest.raises(SnapjaxError, match=f"the header counts {claimed} points"):
        open_scan(path)


@pytest.mark.parametrize(
    ("point_format", "position", "value"),
    [(1, 25, 3), (1, 100, 2), (6, 243, 2)],
    ids=["LAS 1.3 with a short header", "a VLR too many", "an EVLR too many"],
)
def test_a_sloppy_header_is_read_and_written_sound(tmp_path, point_format, position, value):
    def change(las):
        las.vlrs.append(laspy.VLR("survey", 1, "", b"abc"))
        las.evlrs = VLRList([laspy.VLR("survey", 2, "", b"def")])

    path, out = make_las(tmp_path / "in.las", point_format, change=change), tmp_path / "out.laz"
    before = laspy.read(path)
    patch(path, position, "B", value)
    classify(path, out)
    after = laspy.read(out)
    np.testing.assert_array_equal(after.xyz, before.xyz)
    assert [vlr.record_id for vlr in [*after.vlrs, *(after.evlrs or [])]] == [1, 4, 2][: 2 + (point_format == 6)]


def test_several_extra_bytes_records_become_one(tmp_path):
    def change(las):
        las.add_extra_dims([laspy.ExtraBytesParams(name, "u4") for name in "abcd"])
        las["d"] = np.arange(200)

    path, out = make_las(tmp_path / "in.las", 6, change=change), tmp_path / "out.las"
    data = path.read_bytes()
    head = data[375:395] + struct.pack("<H", 384) + data[397:429]
    path.write_bytes(data[:375] + head + data[429:813] + head + data[813:])
    patch(path, 96, "<II", 1197 + 54, 2)
    classify(path, out)
    after = laspy.read(out)
    assert (len(after.vlrs), list(after.point_format.extra_dimension_names)) == (1, [*"abcd", "confidence"])
    np.testing.assert_array_equal(after["d"], np.arange(200))


def test_class_12_becomes_the_overlap_flag_in_las_1_4(tmp_path):
    def change(las):
        las.classification = [12, 2, 12]

    scan = open_scan(make_las(tmp_path / "in.las", 1, 3, change=change))
    write_classified(scan, tmp_path / "out.las", np.array([2, 2, 5]), np.ones(3), codes=[2, 5, 64])
    after = laspy.read(tmp_path / "out.las")
    assert (list(after.overlap), list(after.classification)) == ([1, 0, 1], [2, 2, 5])


@pytest.mark.parametrize("point_format", [4, 5])
def test_wave_packets_are_compressed_in_the_only_version_that_laszip_knows(tmp_path, point_format):
    classify(make_las(tmp_path / "in.las", point_format), tmp_path / "out.laz")
    with laspy.open(tmp_path / "out.laz") as file:
        items = struct.iter_unpack("<3H", file.header.vlrs.get("LasZipVlr")[0].record_data[34:])
    assert [version for kind, _, version in items if kind == 9] == [1]


def test_extra_bytes_named_like_a_field_of_las_1_4_survive_the_move(tmp_path):
    def change(las):
        las.add_extra_dim(laspy.ExtraBytesParams("gps_tim?", "u2"))
        las["gps_tim?"] = np.arange(200)

    path, out = make_las(tmp_path / "in.las", 0, change=change), tmp_path / "out.las"
    path.write_bytes(path.read_bytes().replace(b"gps_tim?", b"gps_time"))
    classify(path, out, highest=64)
    (table,) = open_scan(out).tables()
    assert [values.tolist() for name, values in table.items() if name.startswith("gps_time_")] == [list(range(200))]
