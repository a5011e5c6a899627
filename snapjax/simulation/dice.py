"""Random choices, one at a time. Python's generator makes a single number far sooner than NumPy's."""

import math
import random

import numpy as np
from jaxtyping import Float32
from scipy import fft


class Dice(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, least: float, most: float) -> float:
        """Each doubling is equally likely."""
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def around(self, half: float) -> float:
        return self.uniform(-half, half)

    def heading(self) -> float:
        return self.uniform(0, math.tau)

    def count(self, mean: float) -> range:
        return range(self.arrays.poisson(max(mean, 0)))

    def field(self, side: int, longest: float, exponent: float = 2.0) -> Float32[np.ndarray, "side side"]:
        """Fractal noise of deviation 1, with waves up to `longest` cells. A higher `exponent` is smoother."""
        frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side)).astype(np.float32)
        phases = self.arrays.standard_normal((*frequency.shape, 2), np.float32).view(np.complex64)[..., 0]
        values = fft.irfft2(phases * (1 + (frequency * longest) ** 2) ** (-exponent / 2), (side, side))
        return (values - values.mean()) / values.std()
