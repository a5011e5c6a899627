"""The features of a whole survey, joined from its chunks."""

import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, Int

from snapjax.points import Embedding
from snapjax.survey.chunks import SurveyChunk
from snapjax.survey.scans import Survey
from snapjax.survey.stores import scratch_file, scratch_space


class Features(NamedTuple):
    """Points that lie close together share an anchor: `features[anchor_index]` has a row for each point."""

    anchors: Float64[np.ndarray, "anchors 3"]
    """In the scan's own coordinates."""
    features: Float32[np.ndarray, "anchors width"]
    anchor_index: Int[np.ndarray, " rows"]
    """For every row, file after file; -1 for a row that is withheld, noise or has no position."""


def gather_features(survey: Survey, chunks: Iterable[tuple[SurveyChunk, Embedding]]) -> Features:
    """The features of a survey larger than memory come back mapped from a scratch file."""
    first = survey.first_rows
    anchor_index, anchors, width = np.full(survey.count, -1, np.int64), [np.zeros((0, 3))], 0
    with io.BytesIO() if survey.fits_in_memory else scratch_file() as file:
        for chunk, embedding in chunks:
            is_used = embedding.counts > 0
            used, numbers = np.flatnonzero(is_used), np.append(sum(map(len, anchors)) + is_used.cumsum() - 1, -1)
            for tile, rows, part in chunk.by_tile():
                anchor_index[first[tile] + rows] = numbers[embedding.anchor_index[part]]
            anchors.append(survey.frame.to_file(embedding.anchors[used]))
            rows = embedding.features[used]
            width = rows.shape[1]
            with scratch_space():
                file.write(np.ascontiguousarray(rows, np.float32).data)
                file.flush()
            del chunk, embedding, rows
        shape = sum(map(len, anchors)), width
        if isinstance(file, io.BytesIO) or not width:
            file.seek(0)
            features = np.frombuffer(bytearray(file.read()), np.float32).reshape(shape)
        else:
            features = np.memmap(file, np.float32, "c", shape=shape)
    return Features(np.concatenate(anchors), features, anchor_index)
