"""What a small snapshot looks like, in numbers that do not depend on its heading. Z is up."""

from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

SHAPE_WIDTH = 14
BATCH = 8192


def describe_shape(
    offsets: Float[Array, "3 members *snapshots"], weights: Float[Array, "members *snapshots"]
) -> Float[Array, "width *snapshots"]:
    """Spread, flatness, tilt and the centre's place, from the members' offsets in units of the voxel size.

    Snapshots lie along the last axes, where they fill the vector lanes. A member with weight 0 is left out.
    """
    total = weights.sum(axis=0)

    def average(values: Array) -> Array:
        return (weights * values).sum(axis=0) / total

    mx, my, mz = (average(axis) for axis in offsets)
    x, y, z = offsets[0] - mx, offsets[1] - my, offsets[2] - mz
    floor = 1e-4  # keeps a point, a line and a plane from dividing by zero
    xx, yy, zz = average(x * x) + floor, average(y * y) + floor, average(z * z) + floor
    spread = xx + yy + zz
    xx, yy, zz, xy, xz, yz = (v / spread for v in (xx, yy, zz, average(x * y), average(x * z), average(y * z)))
    xx, yy, zz = xx + 1e-4, yy + 1e-4, zz + 1e-4

    # No eigenvectors, which jump where eigenvalues meet: the covariance's adjugate is a soft projection
    # on the normal, and its square a soft projection on the long axis.
    axx, ayy, azz = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    axy, axz, ayz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    area = jnp.maximum(axx + ayy + azz, 1e-4)
    thickness = jnp.maximum(xx * axx + xy * axy + xz * axz, 0) / area + 1e-4
    off_plane = (
        mx * mx * axx + my * my * ayy + mz * mz * azz + 2 * (mx * my * axy + mx * mz * axz + my * mz * ayz)
    ) / area
    size = jnp.sqrt(spread)
    member = weights > 0
    return jnp.stack(
        [
            jnp.log(spread + 0.1),
            jnp.sqrt(area),
            jnp.sqrt(thickness),
            jnp.log(thickness * spread + 1e-3),
            jnp.sqrt(jnp.clip(azz / area, 0, 1)),
            jnp.sqrt(jnp.clip(1 - azz / area, 1e-3, 1)),
            jnp.sqrt((zz * zz + xz * xz + yz * yz) / (1 - 2 * area)),
            jnp.log(zz * spread + 1e-3),
            jnp.sqrt(jnp.maximum(off_plane, 1e-3 * spread)) / size,
            jnp.sqrt(mx * mx + my * my) / size,
            mz / size,
            jnp.sqrt(jnp.where(member, offsets[2], 0).max(axis=0).clip(0) + 0.01),
            jnp.sqrt(jnp.where(member, -offsets[2], 0).max(axis=0).clip(0) + 0.01),
            total / len(weights),
        ]
    )


def describe_in_batches(
    snapshots: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], count: int
) -> Iterator[Float[np.ndarray, "batch width"]]:
    """`snapshots` gives some rows' offsets and counts. Every batch has one shape, so this compiles once."""
    before = None
    for start in range(0, count, BATCH):
        running = _describe_batch(*snapshots(np.minimum(np.arange(start, start + BATCH), count - 1)))
        if before is not None:  # the device works on one batch while the host gathers the next
            yield np.asarray(before)
        before = running
    yield np.asarray(before)[: count - start]


@jax.jit
def _describe_batch(offsets: Float[Array, "rows members 3"], counts: Int[Array, " rows"]) -> Float[Array, "rows width"]:
    weights = (jnp.arange(offsets.shape[1])[:, None] < counts).astype(jnp.float32)
    return describe_shape(jax.lax.optimization_barrier(offsets.T), weights).T
