"""Scans with no CRS, in other units or on other axes than they seem."""

import numpy as np
import pytest

from snapjax.errors import SnapjaxError
from snapjax.io import Frame, ReadOptions, open_scan
from tests.io.samples import read

rng = np.random.default_rng(0)


def box(count, low, high):
    return rng.uniform(low, high, (count, 3))


def tree(count, x=0, y=0):
    crown = rng.normal([x, y, 9], 2, (count, 3))
    return np.vstack([crown, box(count // 10, [x, y, 0], [x + 0.3, y + 0.3, 6])])


def y_up(xyz):
    return xyz[:, [0, 2, 1]] * [1, 1, -1]


def with_strays(xyz):
    xyz, share = xyz.copy(), len(xyz) // 20
    rows = rng.permutation(len(xyz))[: 3 * share + 20]
    xyz[rows[:share], 2], xyz[rows[share : 2 * share], 2], xyz[rows[2 * share : -20]] = -9999, 3.4e38, 0
    xyz[rows[-20:]] += rng.normal(0, 5000, (20, 3))
    return xyz


def saved(tmp_path, xyz):
    np.save(tmp_path / "scan.npy", xyz)
    return tmp_path / "scan.npy"


PARK = np.vstack([box(6000, 0, [50, 50, 0.05]), *(tree(400, *rng.uniform(5, 45, 2)) for _ in range(12))])
FIELD = box(5000, 0, [900, 900, 0.1])
PLAUSIBLE = {
    "park": PARK,
    "tree": tree(5000),
    "plant": tree(5000) / 40 + [2, 3, 0],
    "facade with balconies": np.vstack([box(5000, 0, [40, 0.03, 30]), box(1000, [0, -1.5, 9], [40, 0, 10])]),
    "cliff": FIELD / 6 @ [[1, 0, 0], [0, 0.3, 0.95], [0, 0, 1]],
    "mountains": FIELD @ [[50, 0, 3], [0, 50, 1], [0, 0, 1]],
}


@pytest.mark.parametrize("spoil", [np.copy, with_strays])
@pytest.mark.parametrize("name", PLAUSIBLE)
def test_an_unusual_scene_is_read_with_every_stray(tmp_path, name, spoil):
    assert read(saved(tmp_path, spoil(PLAUSIBLE[name]))).usable.all()


@pytest.mark.parametrize("spoil", [np.copy, with_strays])
@pytest.mark.parametrize(
    ("xyz", "option", "value"), [(PARK * 1000, "units", "mm"), (y_up(PARK), "up", "y"), (y_up(FIELD), "up", "y")]
)
def test_an_implausible_scene_is_refused_until_the_user_says_how_to_read_it(tmp_path, xyz, option, value, spoil):
    path = saved(tmp_path, spoil(xyz))
    with pytest.raises(SnapjaxError, match=f"scan.npy: has no CRS.* Pass --{option} {value}"):
        read(path)
    assert len(read(path, **{option: value})) == len(xyz)


def test_y_up_in_millimetres_gives_the_points_of_the_plain_scan(tmp_path):
    path = saved(tmp_path, y_up(PARK) * 1000)
    scan = open_scan(path, ReadOptions(units="mm", up="Y"))
    np.testing.assert_allclose(scan.read().points(scan.frame).xyz, PARK)
    assert scan.notes[-1] == "units: millimetres, with Y up (as given)"
    with pytest.raises(SnapjaxError, match="--up: 'w' cannot be up"):
        read(path, up="w")


@pytest.mark.parametrize("axis", ["x", "y", "z", "-x", "-y", "-z"])
def test_each_axis_is_turned_up_without_mirroring(axis):
    frame = Frame(1.0, 0.5, up_axis=axis)
    turned = frame.to_metres(np.eye(3))
    assert turned["xyz".index(axis[-1])].tolist() == [0, 0, -0.5 if "-" in axis else 0.5]
    assert np.linalg.det(turned) > 0
    np.testing.assert_array_equal(frame.to_file(turned), np.eye(3))


def test_every_real_scene_is_plausible_without_its_crs(data, tmp_path):
    for path in [*data.glob("scenes/*.laz"), *data.glob("terrain/*.laz")]:
        xyz = next(open_scan(path).chunks()).xyz
        assert read(saved(tmp_path, xyz - xyz.min(axis=0))).usable.all(), path.name
