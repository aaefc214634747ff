"""The compiled loops and the derivatives, against plain statements of the same mathematics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from napari_chromaseg.images.image import Image
from napari_chromaseg.learning.features.filters import blur, halved_maximum, shape_measures
from napari_chromaseg.learning.features.measuring import feature_list, feature_patches, features_at
from napari_chromaseg.learning.features.pyramid import Pyramid
from napari_chromaseg.learning.network.inference import class_scores
from napari_chromaseg.learning.network.levenberg_marquardt import Schedule, train
from napari_chromaseg.learning.network.losses import CrossEntropy, SquaredError, class_codes
from napari_chromaseg.learning.network.perceptron import Network, with_ones
from napari_chromaseg.learning.network.solvers import exact_solver, iterative_solver


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def exact_network(inputs, units, outputs, rng):
    network = Network.random(inputs, units, outputs, rng)
    return Network(network.first.astype(float), network.second.astype(float))


def differences(function, point, step=1e-5):
    moves = np.eye(point.size).reshape(-1, *point.shape) * step
    return np.array([(function(point + m) - function(point - m)) / (2 * step) for m in moves])


def test_the_jacobian_and_gradient_match_finite_differences(rng):
    network, inputs = exact_network(3, 4, 2, rng), with_ones(rng.normal(size=(3, 7)))
    directions, hidden = rng.normal(size=(2, 7)), network.hidden(inputs)
    expected = differences(
        lambda vector: (network.with_vector(vector)(inputs) * directions).sum(axis=0),
        network.vector,
    )
    assert_allclose(network.jacobian(inputs, hidden, directions), expected, atol=1e-7)
    assert_allclose(network.gradient(inputs, hidden, directions), expected.sum(axis=1), atol=1e-7)


@pytest.mark.parametrize("kind", [SquaredError, CrossEntropy])
def test_losses_give_their_own_slope_and_curvature(rng, kind):
    outputs, weights = rng.normal(size=(3, 1)), np.array([0.7])
    loss = kind(np.eye(4)[:, [2]] if kind is CrossEntropy else rng.normal(size=(3, 1)), weights)
    slope, _, rows = loss.linearised(outputs, 100, rng)
    assert_allclose(slope.ravel(), differences(loss.value, outputs), atol=1e-5)
    curvature = differences(lambda o: loss.linearised(o, 100, rng)[0].ravel(), outputs)
    assert_allclose(rows @ rows.T, curvature, atol=1e-5)


def test_conjugate_gradients_find_the_exact_step(rng):
    network, inputs = Network.random(6, 4, 2, rng), with_ones(rng.normal(size=(6, 90)))
    rows = inputs, network.hidden(inputs), rng.normal(size=(2, 90))
    gradient, damping = rng.normal(size=network.vector.size), rng.uniform(5, 9, network.vector.size)
    exact = exact_solver(network, *rows)(gradient, damping)
    found = iterative_solver(network, *rows, 50)(gradient, damping)
    assert np.linalg.norm(found - exact) < 0.05 * np.linalg.norm(exact)


def test_levenberg_marquardt_fits_a_curve_in_few_steps(rng):
    inputs = with_ones(np.linspace(-3, 3, 60)[None])
    loss, start = SquaredError(np.sin(inputs[:1]), np.ones(60)), exact_network(1, 5, 1, rng)
    fitted = train(start, inputs, loss, np.zeros(start.vector.size), Schedule(60, 0.1, 0, 99), rng)
    assert_allclose(fitted(inputs), loss.targets, atol=2e-3)


@pytest.mark.parametrize("blurred", [(0, 1, 1), (1, 1, 1), (1, 0, 1)])
@pytest.mark.parametrize("shape", [(6, 9, 14), (1, 2, 3)])
def test_filters_match_scipy(rng, blurred, shape):
    source, blurred = rng.random(shape, np.float32), np.array(blurred)
    start, kept = np.zeros(3, np.int64), tuple(slice(None, None, step) for step in blurred + 1)
    smooth = source
    for axis in np.flatnonzero(blurred):
        smooth = ndimage.correlate1d(smooth, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="nearest")

    blur(source, whole := np.empty_like(source), blurred, start, np.ones(3, np.int64))
    assert_allclose(whole, smooth, atol=1e-6)
    blur(source, half := source[kept].copy(), blurred, start, blurred + 1)
    assert_allclose(half, smooth[kept], atol=1e-6)
    halved_maximum(source, half, blurred, start, np.float32(-1))
    assert_allclose(-half, ndimage.minimum_filter(source, 2 * blurred + 1, mode="nearest")[kept])


def test_shape_measures_of_a_quadric_follow_the_spacing(rng):
    hessian = (half := rng.normal(size=(3, 3))) + half.T
    tilt, fineness = rng.normal(size=3), np.array([0.7, 1, 1], np.float32)
    places = (np.moveaxis(np.indices((5, 5, 5)), 0, -1) - 2) / fineness
    source = (((places @ hessian) * places).sum(axis=-1) / 2 + places @ tilt).astype(np.float32)
    shape_measures(source, target := np.empty((3, 5, 5, 5), np.float32), fineness)
    traceless = hessian - np.eye(3) * hessian.trace() / 3
    expected = hessian.trace(), np.linalg.norm(tilt), np.linalg.norm(traceless)
    assert_allclose(target[:, 2, 2, 2], expected, rtol=1e-4)


@pytest.mark.parametrize(("shape", "depth"), [((1, 37, 50), 0), ((9, 21, 34), 4), ((12, 8, 9), 1)])
def test_segmenting_uses_the_features_that_training_saw(rng, shape, depth):
    flat = Image(np.zeros(shape[1:]), "YX")
    pyramid = Pyramid.for_image(Image(np.zeros(shape), "ZYX", (depth, 1, 1)) if depth else flat)
    whole = tuple(slice(0, size) for size in shape)
    patches = feature_patches(rng.random((2, *shape), np.float32), whole, pyramid)
    network = Network.random(len(feature_list(pyramid, 2)), 5, 2, rng)
    features = features_at(patches, pyramid, np.argwhere(np.ones(shape)))
    plain = class_codes(3) @ network(with_ones(features))
    fused = class_scores(network, patches, pyramid, shape)
    assert_allclose(fused.reshape(2, -1), plain[1:] - plain[0], atol=1e-3)
