import laspy
import numpy as np
import pyproj
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import ReadOptions, open_scan, shared_frame
from tests.io.samples import assert_only_class_and_confidence_differ, classify, make_las, read, text_file

US_FOOT = 1200 / 3937


def with_keys(keys):
    """Floats and text go into the records beside the directory, as in GeoTIFF."""
    entries, doubles, text = [(1, 1, 0, len(keys))], [], ""
    for key, value in keys.items():
        if isinstance(value, float):
            entries.append((key, 34736, 1, len(doubles)))
            doubles.append(value)
        elif isinstance(value, str):
            entries.append((key, 34737, len(value) + 1, len(text)))
            text += f"{value}|"
        else:
            entries.append((key, 0, 1, value))
    bodies = {34735: np.array(entries, "<u2").tobytes(), 34736: np.array(doubles).tobytes(), 34737: text.encode()}
    return lambda las: las.vlrs.extend(laspy.VLR("LASF_Projection", n, "", body) for n, body in bodies.items() if body)


def with_wkt(crs, version="WKT1_GDAL"):
    return lambda las: las.vlrs.append(laspy.VLR("LASF_Projection", 2112, "", pyproj.CRS(crs).to_wkt(version).encode()))


def las_at(path, xyz, crs, scale):
    header = laspy.LasHeader(point_format=6)
    header.scales, header.offsets = [scale, scale, 0.001], xyz.min(axis=0).round()
    header.add_crs(pyproj.CRS(crs))
    las = laspy.LasData(header)
    las.xyz = xyz
    las.write(path)
    return path


@pytest.mark.parametrize(
    ("change", "across", "up"),
    [
        (None, 1, 1),
        (with_wkt("EPSG:2994"), 0.3048, 0.3048),
        (with_wkt("EPSG:2991+6360"), 1, US_FOOT),
        (with_keys({1024: 1, 3072: 2994}), 0.3048, 0.3048),
        (with_keys({1024: 1, 3072: 32632, 4099: 9003}), 1, US_FOOT),
        (with_keys({1024: 1, 3072: 32632, 4096: 6360}), 1, US_FOOT),
        (with_keys({1024: 1, 2048: 4269, 3072: 26995, 3076: 9003}), US_FOOT, US_FOOT),
        (with_keys({1024: 1, 2048: 4269, 3072: 32767, 3076: 9002, 4099: 9001}), 0.3048, 1),
        (with_keys({1024: 1, 3076: 65535}), 1, 1),
    ],
)
def test_units_come_from_the_crs_for_each_axis_and_survive_a_move_to_las_1_4(tmp_path, change, across, up):
    path, out = make_las(tmp_path / "in.las", change=change), tmp_path / "out.laz"
    classify(path, out, highest=64)
    for scan in map(open_scan, (path, out)):
        cloud = scan.read()
        metres = cloud.points(scan.frame).xyz
        np.testing.assert_allclose(metres, cloud.xyz[cloud.usable] * [across, across, up], rtol=1e-13)
        np.testing.assert_allclose(scan.frame.to_file(metres), cloud.xyz[cloud.usable], rtol=1e-15)


def test_the_wkt_made_from_geotiff_keys_has_their_units(tmp_path):
    keys = with_keys({1024: 1, 3072: 26995, 3076: 9003, 4099: 9002})
    classify(make_las(tmp_path / "in.las", change=keys), tmp_path / "out.las", highest=64)
    crs = pyproj.CRS(laspy.read(tmp_path / "out.las").vlrs.get("WktCoordinateSystemVlr")[0].string)
    assert [axis.unit_conversion_factor for axis in crs.axis_info] == pytest.approx(
        [US_FOOT, US_FOOT, 0.3048], rel=1e-9
    )
    moved = pyproj.Transformer.from_crs(crs.to_2d(), 26995, always_xy=True).transform(2_045_000, 1_267_500)
    assert moved == pytest.approx((2_045_000 * US_FOOT, 1_267_500 * US_FOOT), abs=1e-3)


def test_the_user_can_give_units_and_is_told_which_are_used(tmp_path):
    path = text_file(tmp_path, "1 2 3\n")
    assert open_scan(path).notes[-1] == "units: metres (assumed, since it has no CRS)"
    assert open_scan(path, ReadOptions(units="Feet")).notes[-1] == "units: feet (as given)"
    assert open_scan(path, ReadOptions(z_units="us-ft")).frame.describe() == "metres across and US survey feet up"
    assert (
        open_scan(text_file(tmp_path, "X (ft),Y (ft),Z [m]\n1,2,3\n")).frame.describe() == "feet across and metres up"
    )
    with pytest.raises(SnapjaxError, match="--units: 'cubits' is not a unit"):
        open_scan(path, ReadOptions(units="cubits"))


@pytest.mark.parametrize("corner", [(-94.7, 31.0), (179.9995, -70.0)])
def test_degrees_are_worked_on_in_metres_and_written_back_untouched(tmp_path, corner):
    xyz = np.random.default_rng(0).random((50, 3)) * [0.001, 0.001, 30] + [*corner, 0]
    path, out = las_at(tmp_path / "in.las", xyz, 4326, 1e-8), tmp_path / "out.las"
    scan = open_scan(path)
    xyz = scan.read().xyz
    metres = scan.frame.to_metres(xyz)
    _, _, geodesic = pyproj.Geod(ellps="WGS84").inv(*xyz[1:, :2].T, *xyz[:-1, :2].T)
    np.testing.assert_allclose(np.hypot(*np.diff(metres[:, :2], axis=0).T), geodesic, rtol=1e-4)
    np.testing.assert_array_equal(metres[:, 2], xyz[:, 2])
    np.testing.assert_allclose(scan.frame.to_file(metres) % 360, xyz % 360, rtol=0, atol=1e-11)
    assert_only_class_and_confidence_differ(path, out, *classify(path, out))


def test_geocentric_axes_are_turned_so_that_z_is_up(tmp_path):
    pole = np.column_stack(pyproj.Transformer.from_crs(4979, 4978).transform([48.2] * 2, [2.3] * 2, [50, 60]))
    scan = open_scan(las_at(tmp_path / "in.las", pole, 4978, 0.001))
    metres = scan.read().points(scan.frame).xyz
    np.testing.assert_allclose(metres[1] - metres[0], [0, 0, 10], atol=0.005)
    np.testing.assert_allclose(scan.frame.to_file(metres), pole, rtol=0, atol=0.002)


def test_a_small_scan_with_no_crs_is_not_degrees_but_a_needle_is_asked_about(tmp_path):
    xyz = np.random.default_rng(0).random((200, 3))
    np.save(tmp_path / "small.npy", xyz * 0.1 + [2, 48, 0])
    scan = open_scan(tmp_path / "small.npy")
    np.testing.assert_array_equal(scan.read().points(scan.frame).xyz, xyz * 0.1 + [2, 48, 0])
    np.save(tmp_path / "needle.npy", xyz * [0.001, 0.001, 30] + [2, 48, 0])
    with pytest.raises(SnapjaxError, match="Pass --units degrees"):
        read(tmp_path / "needle.npy")
    assert len(read(tmp_path / "needle.npy", units="degrees")) == len(read(tmp_path / "needle.npy", units="m")) == 200


def test_a_header_of_latitude_and_longitude_means_degrees_in_either_order(tmp_path):
    scan = open_scan(text_file(tmp_path, "lat,lon,height\n48.1,2.2,30\n48.101,2.2,30\n"))
    assert scan.read().xyz[0].tolist() == [2.2, 48.1, 30]
    assert np.linalg.norm(np.diff(scan.read().points(scan.frame).xyz, axis=0)) == pytest.approx(111.2, abs=0.1)


def test_map_coordinates_under_a_crs_in_degrees_are_refused(tmp_path):
    with pytest.raises(SnapjaxError, match=r"is no longitude and latitude.*--units"):
        read(make_las(tmp_path / "in.las", change=with_wkt("EPSG:4326")))


def test_a_stray_point_is_read_but_one_past_the_limit_is_refused(tmp_path):
    assert len(read(text_file(tmp_path, "0 0 0\n1e6 0 0\n"))) == 2
    with pytest.raises(SnapjaxError, match=r"point 2, at \(0, -2000000000, 0\), is over 100,000 km out"):
        read(text_file(tmp_path, "0 0 0\n0 -2e9 0\n"))


def test_tiles_in_degrees_share_one_frame(tmp_path):
    tiles = [las_at(tmp_path / f"{side}.las", np.array([[2.5 + side, 48, 0]]), 4326, 1e-7) for side in (-0.001, 0.001)]
    scans = list(map(open_scan, tiles))
    west, east = (scan.read().points(shared_frame(scans)).xyz for scan in scans)
    assert np.linalg.norm(east - west) == pytest.approx(149.25, abs=0.05)


def test_an_empty_tile_does_not_choose_the_frame(tmp_path):
    empty = open_scan(text_file(tmp_path, "lon,lat,height\n", "empty.csv"))
    full = open_scan(text_file(tmp_path, "lon,lat,height\n-94.7,31,30\n", "full.csv"))
    assert shared_frame([empty, full]) == full.frame


def test_tiles_must_agree_on_crs_and_units_but_not_on_wording(tmp_path):
    def tile(name, change):
        return open_scan(make_las(tmp_path / f"{name}.las", change=change))

    utm = tile("utm", with_wkt("EPSG:32632"))
    same = [tile("esri", with_wkt("EPSG:32632", "WKT1_ESRI")), tile("keys", with_keys({3072: 32632})), tile("no", None)]
    assert shared_frame([utm, *same, tile("etrs", with_wkt("EPSG:25832"))]) == utm.frame
    with pytest.raises(SnapjaxError, match=r"next\.las: is in WGS 84 / UTM zone 33N, but .*utm\.las is in"):
        shared_frame([utm, tile("next", with_wkt("EPSG:32633"))])
    with pytest.raises(SnapjaxError, match=r"feet\.las: is in feet, but"):
        shared_frame([utm, tile("feet", with_wkt("EPSG:2994"))])


def test_map_coordinates_that_an_export_has_rounded_are_reported(tmp_path):
    def problems(xyz):
        np.save(tmp_path / "scan.npy", xyz)
        scan = open_scan(tmp_path / "scan.npy")
        scan.read()
        return scan.problems

    xyz = np.random.default_rng(0).random((2000, 3)) * 50 + [500_000, 5_000_000, 0]
    assert "steps of 0.5 m" in problems(xyz.astype(np.float32))[0]
    assert problems(xyz.round(2)) == problems(xyz.round()) == []


def written_crs(tmp_path, keys):
    classify(make_las(tmp_path / "in.las", change=with_keys(keys)), tmp_path / "out.las", highest=64)
    header = laspy.read(tmp_path / "out.las").header
    assert header.global_encoding.wkt
    return pyproj.CRS(header.vlrs.get("WktCoordinateSystemVlr")[0].string)


@pytest.mark.parametrize(
    ("code", "keys"),
    [
        (32622, {2057: 6378137.0, 2059: 298.257223563, 3075: 1, 3080: -51.0, 3081: 0.0, 3082: 5e5, 3092: 0.9996}),
        (32622, {2048: 4326, 3074: 16022}),
        (2994, {2050: 6152, 3075: 8, 3076: 9002, 3078: 43.0, 3079: 45.5, 3084: -120.5, 3085: 41.75, 3086: 1312335.958}),
        (3448, {2056: 7030, 3075: 9, 3080: -77.0, 3081: 18.0, 3082: 75e4, 3083: 65e4, 3092: 1.0}),
        (5070, {2048: 4269, 3075: 11, 3078: 29.5, 3079: 45.5, 3080: -96.0, 3081: 23.0}),
        (3035, {2048: 4258, 3075: 10, 3088: 10.0, 3089: 52.0, 3082: 4321000.0, 3083: 3210000.0}),
    ],
)
def test_a_user_defined_crs_survives_a_move_to_las_1_4(tmp_path, code, keys):
    crs = written_crs(tmp_path, {1024: 1, 1026: "Site grid", 3072: 32767} | keys)
    assert crs.name == "Site grid"
    assert pyproj.Transformer.from_crs(crs, code, always_xy=True).transform(6e5, 9e5) == pytest.approx(
        (6e5, 9e5), abs=0.01
    )


@pytest.mark.parametrize("keys", [{4096: 5703}, {4096: 5103}, {4098: 5103}, {4097: "NAVD88 - Geoid03 (Feet)"}])
def test_a_vertical_crs_survives_a_move_to_las_1_4(tmp_path, keys):
    height = written_crs(tmp_path, {1024: 1, 3072: 26995, 4099: 9003} | keys).sub_crs_list[1]
    assert height.equals(pyproj.CRS(6360))


def test_a_crs_that_cannot_move_to_las_1_4_is_refused_there_and_copied_otherwise(tmp_path):
    path = make_las(tmp_path / "in.las", change=with_keys({1024: 1, 2048: 4326, 3072: 32767, 3075: 25}))
    with pytest.raises(SnapjaxError, match=r"user-defined CRS .* Use codes up to 31"):
        classify(path, tmp_path / "out.las", highest=64)
    assert_only_class_and_confidence_differ(path, tmp_path / "out.las", *classify(path, tmp_path / "out.las"))


@pytest.mark.parametrize(("bit", "units", "code"), [(True, "feet", 2994), (False, "metres", 32632)])
def test_the_wkt_bit_decides_between_keys_and_wkt(tmp_path, bit, units, code):
    def change(las):
        with_wkt("EPSG:2994")(las)
        with_keys({1024: 1, 3072: 32632})(las)
        las.header.global_encoding.wkt = bit

    path, out = make_las(tmp_path / "in.las", version="1.4", change=change), tmp_path / "out.las"
    classify(path, out, highest=64)
    assert [open_scan(each).frame.describe() for each in (path, out)] == [units] * 2
    assert laspy.read(out).header.parse_crs().to_epsg() == code
