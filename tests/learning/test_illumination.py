"""The hybrid follows the light where it has evidence, and is not misled by margins."""

import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter
from skimage import data

import napari_chromaseg as cs
from napari_chromaseg import samples
from napari_chromaseg.learning.starter_strokes import starter_strokes

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"
WIDTH = 64
INSIDE = np.s_[WIDTH:-WIDTH, WIDTH:-WIDTH]
every_margin = pytest.mark.parametrize(
    "margin", [(0, 0), (255, 0), (242, 3)], ids=["black", "white", "glass"]
)


def padded(image, margin):
    shape = (*np.add(image.shape[:2], 2 * WIDTH), *image.shape[2:])
    result = np.random.default_rng(0).normal(*margin, shape).clip(0, 255).astype(np.uint8)
    result[INSIDE] = image
    return result


def iou(mask, reference):
    return ((mask == 2) & (reference == 2)).sum() / ((mask == 2) | (reference == 2)).sum()


def dimmed(image, gain):
    return (image * gain).astype(np.uint8)


def nuclei(seed, background, objects):
    """Soft-edged blobs on a blank background, and their classes."""
    rng = np.random.default_rng(seed)
    is_object = gaussian_filter(rng.normal(size=(256, 256)), 5) > 0.07
    amount = gaussian_filter(is_object * rng.uniform(0.6, 1.2, is_object.shape), 1)[..., None]
    image = background + amount * np.subtract(objects, background)
    return rng.normal(image, 1.5).clip(0, 255).astype(np.uint8), 1 + is_object.astype(np.uint8)


@pytest.fixture(scope="module")
def hybrid():
    field = samples.seedlings()
    return cs.Hybrid().fit(field.image, field.strokes)


@pytest.mark.parametrize("gain", [(0.45, 0.45, 0.5), (1, 0.8, 0.6), (0.7, 0.95, 0.7)])
def test_the_hybrid_follows_the_light(hybrid, gain):
    other = samples.seedlings(2)
    assert iou(hybrid.predict(dimmed(other.image, gain)), other.reference) > 0.8


@pytest.mark.parametrize("light", [1, 0.6])
@pytest.mark.parametrize("is_full", [False, True])
def test_empty_fields_stay_empty_and_full_ones_full(hybrid, is_full, light, monkeypatch):
    monkeypatch.setattr(samples, "_plants", lambda _: np.full((512, 640), is_full))
    uniform = samples.seedlings(3)
    assert (hybrid.predict(dimmed(uniform.image, light)) == uniform.reference).mean() > 0.99


@every_margin
@pytest.mark.parametrize(
    "colours",
    [((200, 180, 220), (90, 40, 140)), ((12, 12, 12), (90, 90, 90))],
    ids=["stain", "glow"],
)
def test_a_margin_is_background_and_changes_nothing_inside(colours, margin):
    image, truth = nuclei(0, *colours)
    model = cs.Hybrid().fit(image, starter_strokes(truth))
    for picture, reference in ((image, truth), (dimmed(image, (0.6, 0.5, 0.7)), truth)):
        alone, mask = iou(model.predict(picture), reference), model.predict(padded(picture, margin))
        assert alone > 0.8
        assert iou(mask, np.pad(reference, WIDTH, constant_values=1)) > alone - 0.03


@every_margin
def test_a_margin_around_real_tissue_changes_little(margin):
    image = data.immunohistochemistry()[:256, :256]
    model = cs.Hybrid().fit(image, starter_strokes(1 + (gaussian_filter(image[..., 2], 2) < 90)))
    assert iou(model.predict(padded(image, margin))[INSIDE], model.predict(image)) > 0.95


@every_margin
def test_a_model_of_format_1_is_not_wrecked_by_a_margin(margin):
    model, image = cs.load(VERSION_1 / "relit_hybrid.chromaseg"), cs.read_image(VERSION_1 / "b.png")
    assert (model.predict(padded(image, margin))[INSIDE] == model.predict(image)).mean() > 0.98


def test_a_margin_that_was_painted_keeps_its_class(tmp_path):
    image, truth = nuclei(0, (200, 180, 220), (90, 40, 140))
    framed, truth = padded(image, (242, 3)), np.pad(truth, WIDTH, constant_values=3)
    cs.Hybrid().fit(framed, starter_strokes(truth)).save(tmp_path / "model.chromaseg")
    for gain in (1, 0.7):
        mask = cs.load(tmp_path / "model.chromaseg").predict(dimmed(framed, gain))
        assert (mask == truth).mean() > 0.97


def test_a_small_crop_is_left_as_the_classifier_sees_it():
    image = data.immunohistochemistry()
    strokes = starter_strokes(1 + (gaussian_filter(image[..., 2], 2) < 110))
    hybrid, plain = (make().fit(image, strokes) for make in (cs.Hybrid, cs.PixelClassifier))
    for y, x in np.ndindex(4, 4):
        crop = image[128 * y : 128 * y + 48, 128 * x : 128 * x + 48]
        assert (hybrid.predict(crop) == plain.predict(crop)).mean() > 0.98


def test_a_large_slide_with_little_tissue_is_corrected_alike_on_every_route(hybrid):
    other = samples.seedlings(2)
    slide, tissue = np.full((2100, 2100, 3), 255, np.uint8), np.s_[640:1152, 640:1280]
    slide[tissue] = dimmed(other.image, (0.45, 0.45, 0.5))
    mask = hybrid.predict(slide)
    assert iou(mask[tissue], other.reference) > 0.8
    assert (mask == 2).sum() < 1.01 * (mask[tissue] == 2).sum()
    sent = pickle.loads(pickle.dumps(hybrid.predict(da.from_array(slide, chunks=(900, 900, 3)))))
    assert_array_equal(sent[tissue].compute(), mask[tissue])


@every_margin
def test_a_glow_that_runs_up_to_a_margin_gains_no_objects(margin):
    image, truth = nuclei(0, (25, 25, 25), (130, 130, 130))
    glow = 60 * np.exp(-(np.hypot(*np.indices(truth.shape)) ** 2) / 70**2)
    glowing = (image + glow[..., None]).clip(0, 255).astype(np.uint8)
    model = cs.Hybrid().fit(glowing, starter_strokes(truth))
    mask = model.predict(padded(glowing, margin))
    assert iou(mask, np.pad(model.predict(glowing), WIDTH, constant_values=1)) > 0.98
