"""One leg of a training run that is handed from one set of devices to the next. test_sharding.py starts it.

python -m tests.training.relay FOLDER STOP [PORT PROCESS]
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import jax
import numpy as np
import optax

from snapjax.devices import describe_devices
from snapjax.geometry.augment import Augmentation
from snapjax.methods.paper.encoder import Encoder
from snapjax.methods.paper.objectives import PairLoss, Pool
from snapjax.nn import DGCNN, ContrastNet
from snapjax.training import checkpoints, loop
from tests.nn.textbook import random_variables

STEPS = 3
POINTS = 23
BATCH = 4
NETWORK = ContrastNet(DGCNN(spatial_transform=True, width=16, k=3, edge_widths=(8,)))
LOSS = PairLoss(NETWORK, batch=BATCH, points=POINTS, augmentation=Augmentation())
OPTIMISER = optax.sgd(1e-4, momentum=0.9)
CLOUDS = np.random.default_rng(0).normal(size=(10, 40, 3)).astype(np.float32)
POOL = Pool(CLOUDS, np.zeros(10, np.int32), np.int32(10))
START = random_variables(NETWORK, CLOUDS, np.zeros((1, 2), int))


def train(folder=None, progress=lambda *report: None):
    key = jax.random.key(0)
    return loop.train(
        LOSS, START, POOL, OPTIMISER, steps=STEPS, key=key, stage="relay", checkpoints=folder, progress=progress
    )


def features():
    return Encoder(NETWORK.encoder, {name: tree["encoder"] for name, tree in START.items()})(CLOUDS)


def main(folder, stop, port=None, process=0):
    if port:
        address = f"127.0.0.1:{port}"
        jax.distributed.initialize(
            address, 2, int(process), cluster_detection_method="deactivate", coordinator_bind_address=address
        )
    checkpoints.SECONDS_BETWEEN_SAVES = 0
    reports = []

    def progress(stage, done, total):
        reports.append(done)
        if done == int(stop):
            raise InterruptedError

    with suppress(InterruptedError):
        train(Path(folder), progress)
    print(json.dumps({"devices": describe_devices(), "reports": reports, "features": features().tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
