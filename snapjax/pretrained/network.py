"""A trained U-Net as plain data, which needs no JAX to load or to store."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from snapjax.geometry.grid import Grid
from snapjax.pretrained import inputs

if TYPE_CHECKING:
    from snapjax.nn.unet import UNet

REACH = 5
"""In the widest voxels. Edges could carry news further, but from there on it changes hardly any label."""


@dataclass(frozen=True, eq=False)
class Network:
    description: dict[str, Any]
    """The version of its `inputs`, and the `unet`'s fields."""
    arrays: dict[str, np.ndarray]
    """The parameters by their paths, then the `centre` and `scale` that make the features about 1 long."""

    def unet(self) -> "UNet":
        from snapjax.nn.unet import UNet

        fields = self.description["unet"]
        return UNet(fields["classes"], tuple(fields["widths"]), tuple(fields["depths"]), fields["features"])

    def variables(self) -> dict[str, Any]:
        """The arrays as a tree, in single precision."""
        from flax.traverse_util import unflatten_dict

        return unflatten_dict({name: values.astype(np.float32) for name, values in self.arrays.items()}, "/")

    def reach(self, grid: Grid) -> float:
        """How far away, in metres, a point still affects a class."""
        return REACH * inputs.network_grid(grid).sizes[-1]
