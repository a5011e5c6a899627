import numpy as np
import pytest

from snapjax.geometry.noise import HIGH_NOISE, LOW_NOISE, find_noise

SPACING = 0.25
RNG = np.random.default_rng


def land(slope=0.0, side=40.0):
    x, y = RNG(0).uniform(0, side, (2, round((side / SPACING) ** 2)))
    return np.column_stack([x, y, 100 + slope * x + RNG(1).normal(0, 0.02, len(x))])


def judged(surface, extra):
    codes = find_noise(np.concatenate([surface, extra]), SPACING, np.zeros(3))
    assert not codes[: len(surface)].any()
    return codes[len(surface) :]


@pytest.mark.parametrize("slope", [0, 0.3])
@pytest.mark.parametrize(("lift", "code"), [(-1.5, LOW_NOISE), (-15, LOW_NOISE), (60, HIGH_NOISE)])
@pytest.mark.parametrize("count", [1, 12])
def test_lone_echoes_and_patches_are_found_below_and_above(slope, lift, code, count):
    patch = RNG(2).normal([20, 20, 100 + lift], [1, 1, 0.1], (count, 3))
    patch[:, 2] += slope * patch[:, 0]
    assert judged(land(slope), patch).tolist() == [code] * count


@pytest.mark.parametrize("value", [-9999, 0, 9999, -3.4e38, 3.4e38])
@pytest.mark.parametrize("every", [5, 500])
def test_no_data_heights_are_noise_however_many(value, every):
    rows = land()[::every] * [1, 1, 0] + [0.01, 0, value]
    assert judged(land(), rows).all()


@pytest.mark.parametrize("place", [(0, 0, 0), (20, 20, 101.7)])
def test_missed_returns_at_the_scanner_are_noise(place):
    assert judged(land(), np.tile(place, (300, 1))).all()


def test_wires_lamp_heads_and_far_echoes_are_not_noise():
    along = np.cumsum(RNG(3).uniform(1, 6, 11))
    wire = np.column_stack([along, 20 + 0.1 * along, 130 + 0.004 * (along - 20) ** 2])
    lamp = RNG(4).normal([10, 10, 109], 0.15, (6, 3))
    far = [[75, 20, 99], [90, -30, 103], [20, 100, 96]]
    assert not judged(land(), np.concatenate([wire, lamp, far])).any()


@pytest.mark.parametrize("half", [0.6, 1.5])
def test_the_bottom_of_a_pit_is_not_noise(half):
    xyz = land()
    xyz[(abs(xyz[:, :2] - 20.3) < half).all(axis=1), 2] -= 3
    assert not find_noise(xyz, SPACING, np.zeros(3)).any()


def test_the_few_echoes_from_under_a_canopy_are_not_noise():
    canopy = land() + RNG(5).uniform(8, 12, (len(land()), 1)) * [0, 0, 1]
    assert not judged(canopy, land()[::2000]).any()


def test_a_level_lake_far_below_its_banks_is_not_a_no_data_height():
    xyz = land()
    xyz[xyz[:, 0] < 15, 2] = 80
    assert not find_noise(xyz, SPACING, np.zeros(3)).any()
