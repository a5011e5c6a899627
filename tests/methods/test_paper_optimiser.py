import numpy as np

from snapjax.methods.paper.optimiser import adam


def steps_taken(optimiser, count):
    """The update of each step under a constant gradient, for which Adam's step is the learning rate."""
    layer = {"linear": {"kernel": np.ones((6, 2), np.float32)}}
    gradient = {"encoder": {"edge_0": layer, "edge_1": layer}}
    state, found = optimiser.init(gradient), []
    for _ in range(count):
        update, state = optimiser.update(gradient, state)
        found.append([-update["encoder"][name]["linear"]["kernel"][:, 0] for name in ("edge_0", "edge_1")])
    return np.array(found)


def test_only_the_first_layers_offsets_learn_faster():
    (step,) = steps_taken(adam(0.1, False, 2, 30.0), 1)
    np.testing.assert_allclose(step, [[0.1] * 3 + [3] * 3, [0.1] * 6], rtol=1e-4)


def test_the_rate_falls_in_steps_or_along_a_cosine():
    stepped, annealed = (steps_taken(adam(1.0, anneal, 2, 1.0), 5)[:, 1, 0] for anneal in (False, True))
    np.testing.assert_allclose(stepped, [1, 1, 0.7, 0.7, 0.49], rtol=1e-4)
    np.testing.assert_allclose(annealed, [1, 0.5, 0, 0, 0], atol=1e-4)
