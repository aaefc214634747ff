"""`predict(image, strokes=strokes)`, on images with a look-alike that no model can tell apart."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.learning.corrections import tiles
from napari_chromaseg.learning.features.pyramid import Pyramid

SHAPE = (700, 800)


def disc(row, column, radius):
    rows, columns = np.indices(SHAPE)
    return np.hypot(rows - row, columns - column) <= radius


# The last two lie across the edges of tiles, and the last is wider than a first search.
OBJECT, OTHER, SMALL, LARGE = (
    disc(*place) for place in [(80, 80, 35), (80, 300, 35), (150, 505, 35), (500, 500, 150)]
)
IMAGE = np.random.default_rng(0).normal(80, 5, SHAPE) + 90 * (OBJECT | OTHER | SMALL | LARGE)
STROKES = np.zeros(SHAPE, np.uint8)
STROKES[76:84, 55:105] = STROKES[50:110, 297:303] = 7
STROKES[20:180, 122:128] = STROKES[250:256, 20:300] = 3


@pytest.fixture(scope="module", params=[cs.PixelClassifier, cs.Hybrid, cs.PixelClassifier.paper])
def model(request):
    return request.param().fit(IMAGE, STROKES)


def with_dab(row, column, label):
    return np.where(disc(row, column, 5), np.uint8(label), STROKES)


@pytest.mark.parametrize(("patch", "dab"), [(SMALL, (150, 495)), (LARGE, (470, 480))])
def test_a_dab_mends_its_patch_out_to_the_edges_and_nothing_else(model, patch, dab):
    before, after = model.predict(IMAGE), model.predict(IMAGE, strokes=with_dab(*dab, 3))
    assert (before[patch] == 7).mean() > 0.95
    assert (after[patch] == 3).mean() > 0.99
    assert (after != before)[~patch].sum() < 0.05 * patch.sum()


def test_a_dab_is_mended_as_well_after_training_on_it():
    strokes = with_dab(150, 495, 3)
    mask = cs.PixelClassifier().fit(IMAGE, strokes).predict(IMAGE, strokes=strokes)
    assert (mask[SMALL] == 3).mean() > 0.99
    assert (mask[OBJECT | OTHER | LARGE] == 7).mean() > 0.9


def test_a_dab_where_there_is_no_edge_stays_small(model):
    strokes = with_dab(500, 150, 7)
    mask = model.predict(IMAGE, strokes=strokes)
    assert_array_equal(mask[strokes > 0], strokes[strokes > 0])
    assert not (mask != model.predict(IMAGE))[~disc(500, 150, 48)].any()


def test_a_slip_over_an_outline_changes_only_what_was_painted(model):
    strokes = STROKES.copy()
    strokes[76:84, 113:125] = 3  # from the background, three pixels into the object
    changed = model.predict(IMAGE, strokes=strokes) != model.predict(IMAGE, strokes=STROKES)
    assert changed.any()
    assert strokes[changed].all()


def test_every_route_gives_the_same_corrected_mask(model, monkeypatch):
    strokes = np.maximum(with_dab(150, 495, 3), with_dab(470, 480, 3))
    mask = model.predict(IMAGE, strokes=strokes)
    likeliest = model.predict_proba(IMAGE, strokes=strokes).argmax(axis=-1)
    assert_array_equal(np.take(model.classes, likeliest), mask)
    lazy = model.predict(da.from_array(IMAGE, 300), strokes=da.from_array(strokes, 200))
    assert_array_equal(pickle.loads(pickle.dumps(lazy)).compute(), mask)
    monkeypatch.setattr(tiles, "_MOST_BYTES", 1)
    assert_array_equal(model.predict(IMAGE, strokes=strokes), mask)
    monkeypatch.setattr(Pyramid, "tile_shape", property(lambda _: (1, 1024, 1024)))
    assert_array_equal(model.predict(IMAGE, strokes=strokes), mask)


def test_a_patch_spreads_through_depth_but_not_through_time():
    z, y, x = np.indices((24, 64, 128))
    real, false = (np.hypot(2 * (z - 12), np.hypot(y - 32, x - i)) < 16 for i in (30, 95))
    volume = np.random.default_rng(0).normal(80, 5, z.shape) + 90 * (real | false)
    series, strokes = np.stack([volume, volume]), np.zeros((2, *z.shape), np.uint8)
    strokes[0, 12, 29:35, 18:42], strokes[0, 2::5, 4:60, 50:54] = 2, 1
    geometry = {"axes": "TZYX", "spacing": (2, 1, 1)}
    model = cs.PixelClassifier().fit(series, strokes, **geometry)
    strokes[1, 12, 29:35, 92:98] = 1
    mask = model.predict(series, strokes=strokes, **geometry)
    assert (mask[1][false] == 1).mean() > 0.97
    assert (mask[1][real] == 2).mean() > 0.7
    assert_array_equal(mask[0][false], model.predict(series, **geometry)[0][false])


def test_a_whole_mask_as_strokes_comes_back_and_empty_strokes_change_nothing(model):
    whole = np.where(OBJECT, 7, 3)
    assert_array_equal(model.predict(IMAGE, strokes=whole), whole)
    assert_array_equal(model.predict(IMAGE, strokes=0 * whole), model.predict(IMAGE))


@pytest.mark.parametrize(
    ("strokes", "cause"), [(STROKES[1:], "shape"), (with_dab(9, 9, 5), "not learned")]
)
def test_strokes_that_do_not_belong_are_refused(model, strokes, cause):
    with pytest.raises(cs.InputError, match=cause):
        model.predict(IMAGE, strokes=strokes)


def test_a_dab_never_takes_a_wide_patch_that_was_painted_as_it_is_predicted(model):
    strokes = with_dab(470, 480, 3)
    strokes[560:566, 480:540] = 7
    assert (model.predict(IMAGE, strokes=strokes)[disc(580, 510, 40)] == 7).mean() > 0.95
