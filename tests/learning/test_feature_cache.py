"""Features that are kept between strokes change nothing but the time."""

import numpy as np
import pytest

import napari_chromaseg as cs
from napari_chromaseg import samples
from napari_chromaseg.learning.features import cache as caching
from napari_chromaseg.learning.features.bank import FeatureBank
from napari_chromaseg.learning.features.cache import FeatureCache


@pytest.fixture
def painted():
    """Wide enough for several tiles, of which the last is narrow."""
    sample = samples.seedlings()
    image, strokes = np.tile(sample.image, (1, 4, 1)), np.tile(sample.strokes, (1, 4))
    return image[:300, :1070].copy(), strokes[:300, :1070].copy()


@pytest.fixture
def measured(monkeypatch):
    blocks, patches = [], FeatureBank.patches

    def noting(bank, colours, inside):
        blocks.append(colours.shape)
        return patches(bank, colours, inside)

    monkeypatch.setattr(FeatureBank, "patches", noting)
    return blocks


def probabilities(method, image, strokes):
    return method().fit(image, strokes).predict_proba(image, strokes=strokes)


@pytest.mark.parametrize("method", [cs.PixelClassifier, cs.Hybrid])
@pytest.mark.parametrize("change", ["stroke", "pixels", "gap"])
def test_a_change_gives_the_same_result_as_a_fresh_start(painted, method, change):
    image, strokes = painted
    image, cache = image.astype(np.float32), FeatureCache()
    with cache.round():
        probabilities(method, image, strokes)
    if change == "stroke":
        strokes[20:26, 700:740] = 2
    else:
        image[101:140, 490:531] = 7 if change == "pixels" else np.nan
    with cache.round():
        kept = probabilities(method, image, strokes)
    np.testing.assert_array_equal(kept, probabilities(method, image, strokes))


def test_no_tile_is_measured_twice(painted, measured):
    cache, counts = FeatureCache(), []
    for _ in range(2):
        with cache.round():
            probabilities(cs.PixelClassifier, *painted)
        counts.append(len(measured))
    assert counts[0] == counts[1] > 0


def test_a_full_cache_keeps_what_it_has(painted, measured, monkeypatch):
    monkeypatch.setattr(caching, "_MOST_BYTES", 15 * 2**20)
    model, cache, counts = cs.PixelClassifier().fit(*painted), FeatureCache(), []
    for _ in range(2):
        measured.clear()
        with cache.round():
            model.predict(painted[0])
        counts.append(len(measured))
    assert counts == [2, 1]
