import numpy as np

from snapjax.methods.scene.last_layer import solve_last_layer


def test_it_prefers_what_partners_share_to_louder_noise():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(4000, 1))
    anchors, partners = (np.hstack([shared, 1.2 * rng.normal(size=(4000, 9))]) for _ in range(2))
    first = anchors @ solve_last_layer(anchors, partners)[:, 0]
    assert abs(np.corrcoef(first, shared[:, 0])[0, 1]) > 0.9
