import numpy as np
import pytest

from snapjax.simulation import sensors
from snapjax.simulation.dice import Dice
from snapjax.simulation.kinds import Kind
from snapjax.simulation.land import Land
from snapjax.simulation.rays import Hits, echoes, hit_solids, hit_terrain
from snapjax.simulation.solids import Form, Site, Solids
from snapjax.simulation.surveys import SENSORS, simulate

PATH = np.column_stack([np.linspace(-6, 6, 40), np.zeros(40), np.full(40, 2.0)])
RAYS = {
    "flight line": lambda: sensors.flight_line(Dice(0), 16, 0.35, 0.4, -1, 6),
    "profiler": lambda: sensors.profiler(PATH, 80, 0.5, 0.2, 14),
    "panorama": lambda: sensors.panorama((0, 0, 2), np.linspace(-0.6, 0.6, 25), 160, 14),
}


def is_inside(xyz, solids, index):
    x, y, z = np.moveaxis((xyz - solids.centres[index]) @ np.linalg.inv(solids.axes[index]), -1, 0)
    east, north = (1 - taper * (z + 1) / 2 for taper in solids.tapers[index])
    inside = {Form.BOX: (abs(x) < east) & (abs(y) < north), Form.CYLINDER: np.hypot(x, y) < east}
    return inside.get(solids.forms[index], x * x + y * y + z * z < 1) & (abs(z) < 1)


@pytest.mark.parametrize("sensor", RAYS)
def test_rays_stop_where_small_steps_along_them_first_enter_a_solid(sensor):
    site = Site([], heading=0.3)
    site.box(Kind.ROOF, (0, 4, 0), (4, 2, 3), taper=(0.4, 1), slope=(0.1, 0))
    site.column(Kind.CROWN, (3, -4, 0), 3, 4, taper=1)
    site.ball(Kind.BUSH, (-3, -4, 0), (3, 2, 3))
    site.rod(Kind.POLE, (4, 3, 0), (5, 5, 4), 0.5)
    solids, rays = Solids.of(site.rows), RAYS[sensor]()
    hits = echoes(Hits.join(list(hit_solids(rays, solids, np.random.default_rng(0)))))
    found = np.full(rays.origins.shape[1], np.inf)
    found[hits.rays] = hits.distances

    steps = np.arange(0, 14, 0.03)
    xyz = rays.origins.T[:, None] + rays.directions.T[:, None] * steps[:, None]
    inside = np.any([is_inside(xyz, solids, index) for index in range(4)], axis=0)
    met = inside.any(axis=1)
    assert set(hits.solids) == {0, 1, 2, 3}
    np.testing.assert_allclose(found[met], steps[inside.argmax(axis=1)][met] - 0.015, atol=0.016)
    assert np.isfinite(found[~met]).sum() < 0.02 * met.sum()  # grazing rays, which the steps pass over


def test_rays_end_on_the_terrain():
    land = Land(30, 64)
    land.z += 0.2 * land.axis[:, None]
    rays = RAYS["panorama"]()
    hits = hit_terrain(rays, land, 12)
    x, _, z = rays.at(hits.rays, hits.distances)
    assert len(x) > 1000
    np.testing.assert_allclose(z, 0.2 * x, atol=1e-3)


@pytest.mark.parametrize("sensor", [each.__name__ for each in SENSORS])
def test_each_sensor_gives_a_labelled_scan_that_its_seed_repeats(sensor):
    scan, again = simulate(5, sensor), simulate(5, sensor)
    np.testing.assert_array_equal(scan.points.xyz, again.points.xyz)
    assert np.isfinite(scan.points.xyz).all()
    assert len(scan.kinds) == len(scan.points) > 2000
    assert len(set(scan.kinds)) >= 3
    assert (scan.points.channels["return_number"] <= scan.points.channels["number_of_returns"]).all()
