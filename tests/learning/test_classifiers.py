import dask.array as da
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

import napari_chromaseg as cs
from napari_chromaseg import samples
from napari_chromaseg.learning.features.pyramid import Pyramid
from napari_chromaseg.learning.starter_strokes import starter_strokes
from napari_chromaseg.learning.suggestions import suggest_places

MODELS = {
    "classifier": cs.PixelClassifier,
    "hybrid": cs.Hybrid,
    "published": cs.PixelClassifier.paper,
    "published hybrid": cs.Hybrid.paper,
}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def blobs(shape, seed=0):
    """A noisy grey image from 0 to 1, its classes 1 and 2, and strokes."""
    rng = np.random.default_rng(seed)
    truth = 1 + (gaussian_filter(rng.normal(size=shape), 6) > 0).astype(np.uint8)
    return (truth / 3 + rng.normal(0, 0.04, shape)).clip(0, 1), truth, starter_strokes(truth)


def plant_iou(mask, reference):
    return ((mask == 2) & (reference == 2)).sum() / ((mask == 2) | (reference == 2)).sum()


@pytest.fixture(scope="module")
def field():
    return samples.seedlings()


@pytest.fixture(scope="module")
def hybrid(field):
    return cs.Hybrid().fit(field.image, field.strokes)


@every_model
def test_an_unseen_field_is_segmented(make, field):
    other = samples.seedlings(1)
    mask = make().fit(field.image, field.strokes).predict(other.image)
    assert plant_iou(mask, other.reference) > 0.75


def test_the_default_sees_texture_and_the_published_network_does_not():
    truth = np.repeat([1, 2], 80).astype(np.uint8)[None].repeat(160, 0)
    rows = np.indices(truth.shape)[0]
    image = np.where(truth == 1, rows % 2, rows // 5 % 2).astype(np.uint8) * 100 + 50
    default, published = (
        (model.fit(image, starter_strokes(truth)).predict(image) == truth).mean()
        for model in (cs.PixelClassifier(), cs.PixelClassifier.paper())
    )
    assert default > 0.9
    assert published < 0.6


@every_model
def test_painted_ids_come_back_with_probabilities_in_their_order(make):
    truth = np.repeat([300, 2, 7], 40).astype(np.uint16)[None].repeat(90, 0)
    image = np.eye(3)[np.searchsorted([2, 7, 300], truth)]
    model = make().fit(image, starter_strokes(truth))
    mask, probabilities = model.predict(image), model.predict_proba(image)
    assert (mask == truth).mean() > 0.97
    assert_array_equal(np.array(model.classes)[probabilities.argmax(axis=-1)], mask)
    assert_allclose(probabilities.sum(axis=-1), 1, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.sampled_from(list(MODELS.values())),
    st.sampled_from(
        [("u1", 0, 255), ("u2", 100, 4000), (">u2", 0, 65535), ("i2", -900, 2000), ("f4", 0, 1e-3)]
    ),
    st.sampled_from([1, 2, 3, 6, 12]),
    st.sampled_from(["CYX", "YXC"]),
)
def test_any_dtype_and_channels_work(make, storage, channels, axes):
    (dtype, low, span), (grey, truth, strokes) = storage, blobs((70, 90))
    image = (low + span * np.stack([grey] * channels, axes.index("C"))).astype(dtype)
    mask = make().fit(image, strokes, axes=axes).predict(image, axes=axes)
    assert (mask == truth).mean() > 0.88


@pytest.mark.parametrize("make", [cs.PixelClassifier, cs.Hybrid])
@pytest.mark.parametrize(
    ("shape", "spacing"), [((700, 610), None), ((40, 150, 300), (5, 1, 1)), ((80, 140, 70), None)]
)
def test_tiles_chunks_and_threads_change_nothing(make, shape, spacing, monkeypatch):
    image, truth, strokes = blobs(shape)
    geometry = {"axes": "ZYX"[-len(shape) :], "spacing": spacing}
    model = make().fit(image, strokes, **geometry)
    tiled = model.predict_proba(image, **geometry)
    mask = model.predict(image, **geometry)
    assert (mask == truth).mean() > 0.88
    assert_array_equal(model.predict(da.from_array(image, chunks=37), **geometry).compute(), mask)

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert_array_equal(make().fit(image, strokes, **geometry).predict(image, **geometry), mask)
    monkeypatch.setattr(Pyramid, "tile_shape", property(lambda _: (1024, 1024, 1024)))
    assert len(model.plan(image, **geometry).tiles) == 1
    assert_array_equal(model.predict_proba(image, **geometry), tiled)


@every_model
def test_opaque_rgba_gives_the_rgb_result(make, field):
    rgba = np.dstack([field.image, np.full(field.strokes.shape, 255, np.uint8)])
    expected = make().fit(field.image, field.strokes).predict(field.image)
    assert_array_equal(make().fit(rgba, field.strokes).predict(rgba), expected)


@every_model
def test_bad_pixels_get_zero_and_a_constant_channel_does_no_harm(make):
    grey, truth, strokes = blobs((90, 90))
    image = np.dstack([grey, np.full_like(grey, 0.5), grey])
    image[10:14, 10:30, 0], image[50, 50, 2] = np.nan, np.inf
    mask = make().fit(image, strokes).predict(image)
    assert_array_equal(mask == 0, ~np.isfinite(image).all(axis=-1))
    assert (mask == truth).mean() > 0.88


@every_model
def test_constant_and_tiny_images_work(make):
    strokes = np.array([[1, 0, 2], [1, 0, 2]], np.uint8)
    blank, tiny = np.zeros((2, 3), np.uint8), np.array([[9, 9, 200]] * 2, np.uint8)
    assert np.isfinite(make().fit(blank, strokes).predict_proba(blank)).all()
    assert_array_equal(make().fit(tiny, strokes).predict(tiny)[:, ::2], strokes[:, ::2])


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda s: s * (s == 1), lambda s: s[1:]])
def test_unusable_strokes_are_refused_and_the_last_model_stays(spoil):
    image, _, strokes = blobs((70, 90))
    model = cs.PixelClassifier().fit(image, strokes)
    before = model.predict(image)
    with pytest.raises(cs.InputError):
        model.fit(1 - image, spoil(strokes))
    assert_array_equal(model.predict(image), before)


def test_a_class_painted_on_a_second_image_joins_the_model():
    image, truth, strokes = blobs((70, 90))
    second, more = np.full((40, 40), 1.0), np.zeros((40, 40), np.uint8)
    more[10:20, 10:20] = 5
    model = cs.PixelClassifier().fit([image, second], [strokes, more])
    assert (model.predict(second) == 5).all()
    assert (model.predict(image) == truth).mean() > 0.88


@pytest.mark.parametrize("make", [cs.PixelClassifier, cs.Hybrid])
def test_a_correction_sticks(make, field):
    image, strokes = field.image.copy(), field.strokes.copy()
    patch = np.s_[240:270, 240:270]
    image[patch], strokes[patch] = image[field.reference == 2].mean(axis=0) * (1, 1, 1.4), 0
    assert (make().fit(image, strokes).predict(image)[patch] == 2).mean() > 0.5
    strokes[252:258, 246:264] = 1
    assert (make().fit(image, strokes).predict(image)[patch] == 1).mean() > 0.5


def test_both_parts_of_the_hybrid_decide_pixels(hybrid, field):
    by_network = hybrid.decided_by_network(field.image).astype(bool)
    assert 0 < by_network.mean() < 1
    assert (hybrid.predict(field.image) == field.reference)[~by_network].mean() > 0.99


def test_the_held_out_score_is_not_fooled_by_memorised_strokes():
    image, _, strokes = blobs((200, 200))
    unrelated = gaussian_filter(np.random.default_rng(5).random(image.shape), 4)
    assert cs.PixelClassifier().fit(image, strokes).held_out_score().accuracy > 0.9
    assert cs.PixelClassifier().fit(unrelated, strokes).held_out_score().accuracy < 0.75


def test_too_few_strokes_get_no_score():
    image, strokes = blobs((70, 90))[0], np.zeros((70, 90), np.uint8)
    strokes[5:9, 5:9], strokes[50:54, 50:54] = 1, 2
    score = cs.PixelClassifier().fit(image, strokes).held_out_score()
    assert score.accuracy is None
    assert "Too few strokes" in score.message


def test_the_first_suggestion_is_where_the_model_is_in_doubt():
    truth = np.repeat([1, 2], 150).astype(np.uint8)[None].repeat(300, 0)
    image, strokes = truth / 3, starter_strokes(truth)
    model = cs.PixelClassifier.paper().fit(image, strokes)
    ramp = np.linspace(1 / 3, 2 / 3, 400)[None]
    image[200:240, 20:60] = ramp[0, model.uncertainty(ramp).argmax()]
    row, column = suggest_places(model, [image], [strokes])[0].position
    assert 200 <= row < 240
    assert 20 <= column < 60
