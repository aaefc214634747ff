"""Deep features, with the real pretrained weights."""

import pickle
from dataclasses import replace
from importlib.util import find_spec

import dask.array as da
import numba
import numpy as np
import pytest

import napari_chromaseg as cs
from napari_chromaseg.learning.deep import cache
from napari_chromaseg.learning.deep.backbone import Backbone

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")

MODELS = [cs.PixelClassifier, cs.Hybrid]


def scene(shape, seed=0):
    """Bright discs on a noisy ground, their mask, and a few lines painted across both."""
    y, x = np.indices(shape[-2:])
    mask = np.broadcast_to(1 + (np.hypot(y % 48 - 24, x % 48 - 24) < 13), shape).astype(np.uint8)
    strokes = np.zeros_like(mask)
    strokes[..., 24:80:48, :90] = mask[..., 24:80:48, :90]
    image = np.random.default_rng(seed).normal(60 * mask + 20, 12).clip(0, 255).astype(np.uint8)
    return image, mask, strokes


def stripes(seed):
    """Squares that differ only in the direction of their stripes, to which filters are blind."""
    rng = np.random.default_rng(seed)
    upright = np.kron(rng.permutation(9).reshape(3, 3) % 2, np.ones((80, 80), int))
    y, x = np.indices(upright.shape)
    image = rng.normal(128 + 60 * np.sin(np.where(upright, x, y) * 0.7), 15)
    strokes = np.where((y % 80 == x % 80) & (abs(x % 80 - 40) < 30), upright + 1, 0)
    return image.clip(0, 255).astype(np.uint8), upright + 1, strokes


@pytest.fixture(scope="module")
def trained():
    image, _, strokes = scene((96, 96))
    return cs.PixelClassifier(features="deep").fit(image, strokes)


@pytest.fixture
def measured(monkeypatch):
    """Starts from an empty cache, and lists the pictures that the pretrained networks see."""
    pictures, grids = [], Backbone.grids
    monkeypatch.setattr(cache, "_cache", cache.GridCache(cache.MOST_BYTES))
    monkeypatch.setattr(Backbone, "grids", lambda *args: pictures.append(args[1]) or grids(*args))
    return pictures


@pytest.mark.parametrize("kind", MODELS)
def test_they_learn_a_texture_that_filters_cannot_see(kind):
    (image, _, strokes), (other, mask, _) = stripes(0), stripes(1)
    filters, deep = (kind(features=name).fit(image, strokes) for name in ("filters", "deep"))
    assert (filters.predict(other) == mask).mean() < 0.75
    assert (deep.predict(other) == mask).mean() > 0.9
    assert deep.held_out_score().accuracy > 0.9


def test_edges_stay_as_sharp_as_the_pixels(trained):
    image, mask, _ = scene((100, 150), seed=1)
    assert (trained.predict(image) == mask).mean() > 0.98


def test_every_route_and_number_of_threads_gives_the_same(trained, measured, monkeypatch):
    image = scene((70, 1130))[0]
    plan = trained.plan_probabilities(image)
    assert len(plan.tiles) == 3
    operation = pickle.loads(pickle.dumps(replace(plan.operation, tile_shape=(1, 4096, 4096))))
    untiled = replace(plan, operation=operation).compute()
    assert np.array_equal(trained.predict_proba(da.from_array(image, 50)).compute(), untiled)
    assert len(measured) == 3
    for threads in (1, 3):
        monkeypatch.setattr(cache, "_cache", cache.GridCache(cache.MOST_BYTES))
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        assert np.array_equal(plan.compute(), untiled)


def test_training_is_the_same_on_any_number_of_threads(monkeypatch):
    image, _, strokes = scene((70, 600))
    strokes[10, 560:] = 1
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        model = cs.PixelClassifier(features="deep").fit(image, strokes)
        results.append(model.predict_proba(image))
    assert np.array_equal(*results)


@pytest.mark.parametrize("kind", MODELS)
def test_features_are_measured_once_while_painting_and_again_after_an_edit(kind, measured):
    image, mask, strokes = scene((96, 96))
    for row in (5, 30, 60):
        strokes[row] = mask[row]
        model = kind(features="deep").fit(image, strokes)
        model.predict(image, strokes=strokes)
        model.uncertainty(image)
    assert len(measured) == 1
    image[:, :48] = image[:, :48].T.reshape(96, 48)
    model.predict(image)
    assert len(measured) == 2


def test_the_cache_drops_what_was_used_longest_ago(trained, measured):
    first, second, third = (scene((64, 64), seed)[0] for seed in range(3))
    trained.predict(first)
    cache._cache.most_bytes = 2.5 * cache._cache.bytes
    for image in (second, first, third, first):
        trained.predict(image)
        assert cache._cache.bytes <= cache._cache.most_bytes
    assert len(measured) == 3
    trained.predict(second)
    assert len(measured) == 4


@pytest.mark.parametrize(
    "stored",
    [lambda i: i * np.uint16(257), lambda i: (i * np.uint16(257)).astype(">u2"), lambda i: i / 255],
    ids=["16 bits", "big-endian", "float"],
)
def test_the_storage_type_changes_nothing(trained, stored):
    image, _, strokes = scene((96, 96))
    expected = trained.predict_proba(image)
    assert np.array_equal(trained.predict_proba(stored(image)), expected)
    model = cs.PixelClassifier(features="deep").fit(stored(image), strokes)
    assert np.allclose(model.predict_proba(stored(image)), expected, atol=1e-3)


@pytest.mark.parametrize("channels", [2, 3, 7])
def test_the_last_of_any_number_of_channels_is_seen(channels):
    texture, mask, strokes = (part[:160, :160] for part in stripes(0))
    image = np.random.default_rng(0).normal(100, 3, (channels, *mask.shape)).astype(np.uint8)
    image[-1] = texture
    model = cs.PixelClassifier(features="deep").fit(image, strokes, axes="CYX")
    assert (model.predict(image) == mask).mean() > 0.85


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_training_on_a_stack_measures_only_painted_planes(axes, measured):
    image, mask, strokes = scene((4, 60, 330))
    strokes[[0, 1, 3]] = 0
    model = cs.PixelClassifier(features="deep").fit(image, strokes, axes=axes)
    assert len(measured) == 1
    labels = model.predict(image)
    assert (labels == mask).mean() > 0.95
    assert np.array_equal(model.predict(da.from_array(image, (1, 60, 100))).compute(), labels)


@pytest.mark.parametrize("shape", [(1, 1), (3, 41), (17, 2)])
def test_tiny_images_work(trained, shape):
    assert trained.predict(scene(shape)[0], axes="YX").all()


def test_missing_pixels_get_no_class_and_spoil_nothing():
    image, mask, strokes = scene((96, 96))
    image = image.astype(np.float32)
    image[20:30, 40:56] = np.nan
    labels = cs.PixelClassifier(features="deep").fit(image, strokes).predict(image)
    assert np.array_equal(labels == 0, np.isnan(image))
    assert (labels == mask)[labels > 0].mean() > 0.98


def test_six_classes_keep_their_ids_and_lose_nothing_to_the_filters():
    ids = np.array([[2, 7, 300], [11, 12, 13]])
    mask = np.kron(ids, np.ones((40, 40), int))
    image = np.random.default_rng(0).normal(np.searchsorted(np.sort(ids, None), mask) * 30 + 40, 4)
    strokes = np.where(np.indices(mask.shape)[0] % 40 == 20, mask, 0)
    labels = cs.PixelClassifier(features="deep").fit(image, strokes).predict(image)
    assert np.array_equal(labels[20::40, 20::40], ids)
    by_filters = cs.PixelClassifier().fit(image, strokes).predict(image)
    assert (labels == mask).mean() >= min((by_filters == mask).mean(), 0.98)


def test_other_users_of_torch_keep_their_threads(trained):
    import torch

    threads = torch.get_num_threads()
    trained.predict(scene((40, 40))[0])
    assert torch.get_num_threads() == threads


def test_a_faint_texture_on_a_large_offset_is_seen():
    (image, _, strokes), (other, mask, _) = stripes(0), stripes(1)
    model = cs.PixelClassifier(features="deep").fit(image + np.uint16(30000), strokes)
    assert (model.predict(other + np.uint16(30000)) == mask).mean() > 0.9


@pytest.mark.parametrize("kind", MODELS)
def test_a_dab_mends_one_object_and_leaves_the_others(kind):
    image, mask, strokes = scene((144, 144))
    model = kind(features="deep").fit(image, strokes)
    unwanted = np.s_[96:, 96:]
    strokes[116:124, 116:124] = 1
    before, after = model.predict(image), model.predict(image, strokes=strokes)
    assert (before[unwanted] == mask[unwanted]).mean() > 0.95
    assert (after[unwanted] == 1).mean() > 0.99
    after[unwanted] = before[unwanted]
    np.testing.assert_array_equal(after[strokes == 0], before[strokes == 0])
