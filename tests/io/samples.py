"""Small generated files, and the comparison of a LAS output with its input."""

import laspy
import numpy as np

from snapjax.io import ReadOptions, open_scan, write_classified

CORNER = np.array([500_000.0, 5_000_000.0, 100.0])


def make_las(path, point_format=3, count=200, version=None, change=None):
    """Every byte of every record is random, but for coordinates, which lie within 100 m of `CORNER`."""
    rng = np.random.default_rng(point_format)
    header = laspy.LasHeader(point_format=point_format, version=version)
    header.scales, header.offsets = [0.001] * 3, CORNER
    dtype = header.point_format.dtype()
    records = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    for name in dtype.names:
        if dtype[name].kind == "f" or name in "XYZ":
            records[name] = rng.integers(0, 100_000, count)
    las = laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format))
    if point_format >= 9:
        las.scanner_channel[:] = 1  # with several, lazrs garbles the wave packets
    if change:
        change(las)
    las.write(path)
    return path


def text_file(folder, text, name="cloud.txt"):
    path = folder / name
    path.write_bytes(text.encode())
    return path


def read(path, **options):
    return open_scan(path, ReadOptions(**options)).read()


def classify(path, out, highest=20, **options):
    """Write made-up results, and return them."""
    scan = open_scan(path, ReadOptions(**options))
    classes = highest - np.arange(scan.count) % 2
    confidence = np.linspace(0, 1, scan.count, dtype=np.float32)
    write_classified(scan, out, classes, confidence)
    return classes, confidence


def records_of(vlrs):
    ours = [("LASF_Spec", 4), ("laszip encoded", 22204)]
    kept = (vlr for vlr in vlrs or [] if (vlr.user_id, vlr.record_id) not in ours and vlr.user_id != "copc")
    return [(vlr.user_id, vlr.record_id, vlr.description, vlr.record_data_bytes()) for vlr in kept]


def assert_only_class_and_confidence_differ(path, out, classes, confidence):
    """As laspy's own reader sees the two files."""
    before, after = laspy.read(path), laspy.read(out)
    assert after.point_format.id == before.point_format.id
    for name in set(before.point_format.dimension_names) - {"classification", "confidence"}:
        np.testing.assert_array_equal(after[name], before[name], name)
    np.testing.assert_array_equal(after.classification, classes)
    np.testing.assert_array_equal(after["confidence"], confidence)
    assert after["confidence"].dtype == np.float32
    for name in ("scales", "offsets", "mins", "maxs", "number_of_points_by_return"):
        np.testing.assert_array_equal(getattr(after.header, name), getattr(before.header, name), name)
    assert out.read_bytes()[:94] == path.read_bytes()[:94]  # identifiers, version, flags, software and date
    assert after.header.extra_vlr_bytes == before.header.extra_vlr_bytes
    assert records_of(after.vlrs) == records_of(before.vlrs)
    assert records_of(after.evlrs) == records_of(before.evlrs)
    for old, new in zip(before.vlrs.get("ExtraBytesVlr"), after.vlrs.get("ExtraBytesVlr"), strict=False):
        assert new.record_data_bytes().startswith(old.record_data_bytes())
