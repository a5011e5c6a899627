"""The layers as the papers write them, with every edge built. They read snapjax's parameters.

`xp` is NumPy for reference values in float64, or jax.numpy for reference gradients.
"""

import jax
import numpy as np


def random_variables(module, *inputs, seed=0):
    """Weights far from their initial values. Half of the norms' scales are negative."""
    rng = np.random.default_rng(seed)

    def draw(path, shape):
        name = path[-1].key
        if name == "var":
            return rng.uniform(0.5, 1.5, shape.shape).astype(np.float32)
        spread = {"kernel": shape.shape[0] ** -0.5, "scale": 1.0}.get(name, 0.2)
        return rng.normal(0, spread, shape.shape).astype(np.float32)

    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), *inputs, train=False))
    return jax.tree.map_with_path(draw, shapes)


def graph(x, k):
    return np.argsort(((x[:, :, None] - x[:, None]) ** 2).sum(-1), axis=-1)[..., :k]


def edges(xp, x, neighbours):
    around = x[xp.arange(len(x))[:, None, None], neighbours]
    centres = xp.broadcast_to(x[:, :, None], around.shape)
    return xp.concatenate([centres, around - centres], axis=-1)


def norm_relu(xp, y, params, running):
    """Batch norm and ReLU, by the batch's own statistics if there are no running ones."""
    rows = y.reshape(-1, y.shape[-1])
    mean, variance = (running["mean"], running["var"]) if running else (rows.mean(0), rows.var(0))
    return xp.maximum((y - mean) / xp.sqrt(variance + 1e-5) * params["scale"] + params["bias"], 0)


def dgcnn(variables, points, k, *, train, mean_pooling=False):
    def find(collection, path):
        node = variables[collection]
        for name in path.split("/"):
            node = node[name]
        return node

    def norm(y, path):
        return norm_relu(np, y, find("params", path), None if train else find("batch_stats", path))

    def layer(x, path):
        return norm(x @ find("params", path)["kernel"], path)

    x = points
    if "transform" in variables["params"]:
        y = layer(layer(edges(np, x, graph(x, k)), "transform/edge_0"), "transform/edge_1").max(2)
        y = layer(y, "transform/pool/linear").max(1)
        head = find("params", "transform/head")
        for number in range(2):
            y = norm(y @ head[f"Dense_{number}"]["kernel"], f"transform/head/BatchNorm_{number}")
        x = x @ (np.eye(3) + (y @ head["Dense_2"]["kernel"] + head["Dense_2"]["bias"]).reshape(-1, 3, 3))
    layers = []
    for number in range(4):
        x = layer(edges(np, x, graph(x, k)), f"edge_{number}/linear").max(2)
        layers.append(x)
    joined = np.concatenate(layers, axis=-1)
    maxima = layer(joined, "pool/linear").max(1)
    return np.hstack([maxima, joined.mean(1)]) if mean_pooling else maxima


def assert_trees_close(ours, theirs, tolerance):
    """Each array agrees to `tolerance` of the largest entry, or of 1 if that is more."""
    for (path, left), right in zip(jax.tree.leaves_with_path(ours), jax.tree.leaves(theirs), strict=True):
        scale = max(np.abs(right).max(), 1)
        np.testing.assert_allclose(left, right, rtol=0, atol=tolerance * scale, err_msg=jax.tree_util.keystr(path))
