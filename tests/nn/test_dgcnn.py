import jax
import jax.numpy as jnp
import numpy as np
import pytest

from snapjax.methods.paper.encoder import Encoder
from snapjax.nn import DGCNN, ClusterNet, ContrastNet
from snapjax.nn.pooling import PooledDense
from tests.nn import textbook

K = 5
NETWORK = DGCNN(spatial_transform=True, width=32, k=K)
CLOUDS = np.random.default_rng(0).normal(size=(6, 45, 3)).astype(np.float32)
VARIABLES = textbook.random_variables(NETWORK, CLOUDS)


@pytest.fixture(scope="module")
def features():
    return Encoder(NETWORK, VARIABLES)(CLOUDS)


def test_inference_is_the_textbooks(features):
    textbook.assert_trees_close(features, textbook.dgcnn(VARIABLES, CLOUDS.astype(np.float64), K, train=False), 1e-4)


def test_mean_pooling_adds_the_edge_layers_means():
    expected = textbook.dgcnn(VARIABLES, CLOUDS.astype(np.float64), K, train=False, mean_pooling=True)
    assert expected.shape == (6, 32 + 320)
    textbook.assert_trees_close(Encoder(NETWORK.clone(mean_pooling=True), VARIABLES)(CLOUDS), expected, 1e-4)


@pytest.mark.parametrize("train", [True, False])
def test_values_and_gradients_are_the_textbooks(train):
    """The reference gradient is a finite difference in float64, along a random direction for each array."""
    rng = np.random.default_rng(1)
    weights = rng.normal(size=(6, 32)).astype(np.float32)

    def total(params, clouds):
        features, _ = NETWORK.apply({**VARIABLES, "params": params}, clouds, train=train, mutable="batch_stats")
        return jnp.sum(features * weights), features

    gradients, features = jax.jit(jax.grad(total, (0, 1), has_aux=True))(VARIABLES["params"], CLOUDS)
    params, clouds = inputs = jax.tree.map(lambda array: array.astype(np.float64), (VARIABLES["params"], CLOUDS))
    expected = textbook.dgcnn(VARIABLES | {"params": params}, clouds, K, train=train)
    textbook.assert_trees_close(features, expected, 1e-4)
    for (path, array), gradient in zip(jax.tree.leaves_with_path(inputs), jax.tree.leaves(gradients), strict=True):
        direction = rng.normal(size=array.shape)
        array += 1e-9 * direction
        slope = (
            np.sum((textbook.dgcnn(VARIABLES | {"params": params}, clouds, K, train=train) - expected) * weights) / 1e-9
        )
        array -= 1e-9 * direction
        assert np.vdot(gradient, direction) == pytest.approx(slope, abs=np.linalg.norm(gradient).item() / 100), path


def test_a_few_points_pool_as_many_copies_of_them_do():
    """Copies change neither the statistics nor the maxima, but take the way through the covariance."""
    layer, few = PooledDense(128), np.random.default_rng(0).normal(size=(3, 20, 7)).astype(np.float32)
    variables = textbook.random_variables(layer, few)

    def total(params, x, copies):
        pooled, updated = layer.apply(
            variables | {"params": params}, jnp.tile(x, (1, copies, 1)), train=True, mutable="batch_stats"
        )
        return jnp.square(pooled).mean(), (pooled, updated)

    alone, copied = (jax.grad(total, (0, 1), has_aux=True)(variables["params"], few, copies) for copies in (1, 2))
    textbook.assert_trees_close(alone, copied, 1e-4)


def test_the_order_of_points_does_not_matter(features):
    shuffled = CLOUDS[:, np.random.default_rng(2).permutation(45)]
    textbook.assert_trees_close(Encoder(NETWORK, VARIABLES)(shuffled), features, 1e-5)


def test_features_do_not_depend_on_batch_mates_or_padding(features):
    crowd = np.concatenate([100 * CLOUDS, CLOUDS[::-1], CLOUDS, np.zeros_like(CLOUDS)])
    np.testing.assert_array_equal(Encoder(NETWORK, VARIABLES)(crowd)[12:18], features)
    np.testing.assert_array_equal(Encoder(NETWORK, VARIABLES)(CLOUDS[3:4]), features[3:4])


def test_any_number_of_clouds_shares_one_compilation(features, caplog):
    with jax.log_compiles():
        for count in (1, 17, 40):
            assert Encoder(NETWORK.clone(), VARIABLES)(CLOUDS[np.arange(count) % 6]).shape == (count, 32)
    assert "Compiling" not in caplog.text


def test_a_cloud_of_one_repeated_point_has_finite_features():
    assert np.isfinite(Encoder(NETWORK, VARIABLES)(np.ones_like(CLOUDS))).all()


def test_bfloat16_stays_close_to_float32(features):
    rough = Encoder(NETWORK.clone(dtype=jnp.bfloat16), VARIABLES)(CLOUDS)
    assert rough.dtype == np.float32
    assert 0 < np.linalg.norm(rough - features) < 0.05 * np.linalg.norm(features)


def test_it_stays_float32_when_jax_is_set_to_64_bits():
    def total(clouds):
        return NETWORK.apply(VARIABLES, clouds, train=True, mutable="batch_stats")[0].sum()

    with jax.enable_x64():
        value, gradient = jax.eval_shape(jax.value_and_grad(total), CLOUDS.astype(np.float64))
    assert (value.dtype, gradient.shape) == (np.float32, CLOUDS.shape)


def test_a_cloud_without_a_batch_is_refused():
    with pytest.raises(ValueError, match=r"not \(45, 3\)"):
        NETWORK.apply(VARIABLES, CLOUDS[0], train=False)


def test_the_papers_sizes():
    clouds, key = jnp.zeros((4, 64, 3)), jax.random.key(0)
    features, _ = jax.eval_shape(lambda: DGCNN().init_with_output(key, clouds, train=False))
    assert features.shape == (4, 1024)
    logits, variables = jax.eval_shape(lambda: ClusterNet().init_with_output(key, clouds, train=False))
    assert logits.shape == (4, 300)
    assert round(sum(array.size for array in jax.tree.leaves(variables["params"])) / 1e6, 2) == 1.90
    pairs = jnp.array([[0, 1], [0, 2], [1, 3]])
    logits, variables = jax.eval_shape(lambda: ContrastNet().init_with_output(key, clouds, pairs, train=False))
    assert logits.shape == (3, 2)
    assert variables["params"]["encoder"]["pool"]["linear"]["kernel"].shape == (320, 256)
