"""A survey's noise, for the jobs that need nothing else from the pipeline."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from snapjax.geometry.noise import find_noise
from snapjax.points import Margin
from snapjax.progress import Progress, silent
from snapjax.survey.chunks import SurveyChunk, plan_chunks, read_chunk
from snapjax.survey.scans import Survey

REACH = 40.0
"""Metres. A stray is judged by the points within this distance."""


def with_noise(
    survey: Survey, spacing: float, progress: Progress = silent
) -> Iterator[tuple[SurveyChunk, Int[np.ndarray, " own"]]]:
    """Each chunk, with the noise class of each of its own points, or 0."""
    margin = Margin(REACH, REACH, 2.0, (0.0, 0.0, 0.0))
    plans = plan_chunks(survey, margin)
    for done, plan in enumerate(plans):
        progress("noise", done, len(plans))
        chunk = read_chunk(survey, plan, margin)
        yield chunk, find_noise(chunk.points.xyz.clip(-1e9, 1e9), spacing, np.zeros(3))[chunk.own]
    progress("noise", 1, 1)
