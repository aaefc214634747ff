"""Equal values give equal masks, and no image is rescaled for what it shows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.images.depth import UnknownBitDepth
from napari_chromaseg.images.image import as_image
from napari_chromaseg.images.signature import RunRatios, Signature, training_signature

MODELS = [cs.PixelClassifier, cs.Hybrid, cs.KMeans, cs.Larfsom]
STORAGES = {
    "uint8": ("u1", 255),
    "uint8 cast to uint16": ("u2", 255),
    "uint8 cast to float": ("f4", 255),
    "uint16": ("u2", 65535),
    "12 bits": ("u2", 4095),
    "big-endian": (">u2", 65535),
    "uint32": ("u4", 2**32 - 1),
    "fractions": ("f4", 1),
}


def field(objects=0.7, background=0.06):
    pixels = np.random.default_rng(0).normal(background, background / 10, (60, 60))
    pixels[20:40, 20:40] += objects * np.linspace(0.5, 1, 20)
    return pixels


def stored(pixels, storage):
    dtype, scale = STORAGES[storage]
    return (pixels if scale == 1 else (pixels * scale).round()).astype(dtype)


def signature_of(pixels, bit_depth=None):
    colours = pixels.reshape(-1, 1).astype(np.float32)
    return Signature.of(as_image(pixels, bit_depth=bit_depth), colours)


def ratio(trained, applied, bit_depth=None):
    return signature_of(trained).storage_factor(as_image(applied, bit_depth=bit_depth))


def strokes():
    painted = np.zeros((60, 60), np.uint8)
    painted[5:8, 5:55], painted[28:31, 22:38] = 1, 2
    return painted


def fitted(make, image):
    return make().fit(image) if make in (cs.KMeans, cs.Larfsom) else make().fit(image, strokes())


@pytest.mark.parametrize("make", MODELS)
def test_equal_values_give_equal_masks(make):
    bright = stored(field(), "uint8")
    model, wide_model = fitted(make, bright), fitted(make, bright.astype(np.uint16))
    for image in (bright, bright // 4, stored(field(0), "uint8")):
        expected = model.predict(image)
        assert_array_equal(wide_model.predict(image), expected)
        for dtype in ("u2", "i4", "f4", "f8"):
            assert_array_equal(model.predict(image.astype(dtype)), expected)
            assert_array_equal(wide_model.predict(image.astype(dtype)), expected)
        assert_array_equal(model.predict(image * np.uint16(257)), expected)
        assert_array_equal(model.predict(image / 255), expected)


@pytest.mark.parametrize("make", MODELS)
def test_a_dim_field_gives_the_same_mask_in_16_bits_as_in_8(make):
    bright = stored(field(), "uint8")
    dim, wide = bright // 4, np.uint16(257)
    assert_array_equal(
        fitted(make, bright * wide).predict(dim * wide), fitted(make, bright).predict(dim)
    )


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    "other", [field(0), field() / 4, field() / 16, field(0.1, 0.7), field() * 0]
)
def test_the_training_type_is_never_rescaled(storage, other):
    assert ratio(stored(field(), storage), stored(other, storage)) == 1


@pytest.mark.parametrize("trained", ["uint8", "fractions"])
@pytest.mark.parametrize("applied", ["uint8", "uint16", "big-endian", "uint32", "fractions"])
def test_full_scales_that_are_beyond_doubt(trained, applied):
    expected = STORAGES[applied][1] / STORAGES[trained][1]
    one, other = stored(field(), trained), stored(field(), applied)
    assert ratio(one, other) == pytest.approx(expected)
    assert ratio(other, one) == pytest.approx(1 / expected)


@pytest.mark.parametrize("scale", [4095, 65535])
@pytest.mark.parametrize("brightness", [0.05, 1])
def test_fractions_keep_the_trace_of_what_they_were_divided_by(scale, brightness):
    counts = stored(field() * brightness, "12 bits")
    fractions = (counts / scale).astype(np.float32)
    assert ratio(counts, fractions) == pytest.approx(1 / scale)
    assert ratio(fractions, counts) == pytest.approx(scale)


@pytest.mark.parametrize("other", ["uint8", "fractions"])
def test_12_bits_could_be_a_dim_16_so_the_user_is_asked(other):
    twelve, known = stored(field(), "12 bits"), stored(field(), other)
    expected = 4095 / STORAGES[other][1]
    for pair in ((known, twelve), (twelve, known)):
        with pytest.raises(UnknownBitDepth, match="--bit-depth") as asked:
            ratio(*pair)
        assert list(asked.value.choices.values()) == [12, 14, 16]
    assert ratio(known, twelve, bit_depth=12) == pytest.approx(expected)
    assert ratio(twelve, known, bit_depth=12) == pytest.approx(1 / expected)


def test_a_stated_depth_counts_for_a_very_dim_image_and_in_a_saved_model():
    byte, twelve = stored(field(), "uint8"), stored(field(), "12 bits")
    assert ratio(byte, twelve // 32, bit_depth=12) == pytest.approx(4095 / 255)
    assert signature_of(twelve, 12).storage_factor(as_image(byte)) == pytest.approx(255 / 4095)


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_has_one_ratio_for_each_type(order):
    dimmed = [stored(field() / dimming, "uint16") for dimming in (1, 16, 300)]
    images = [as_image(image) for image in [*dimmed, field(), stored(field(), "uint8")]]
    ratios = RunRatios(signature_of(stored(field(), "uint8")), lambda: images[::order])
    found = [ratios.pinned(image).intensity_ratio for image in images]
    assert found == pytest.approx([257, 257, 257, 1 / 255, 1])


def test_training_images_of_one_type_share_a_ratio_that_the_model_keeps():
    pixels = [stored(field(), "uint8"), stored(field() / 16, "uint16"), stored(field(), "uint16")]
    images = [as_image(image) for image in pixels]
    signature, factors = training_signature(images, [p.reshape(-1, 1) for p in pixels])
    assert factors == [1, 257, 257]
    assert [signature.storage_factor(image) for image in images] == factors


def z_scores(pixels):
    return ((pixels - 0.4) / 0.3).astype(np.float32)


@pytest.mark.parametrize(
    ("trained", "applied"),
    [
        (stored(field(), "uint8"), z_scores(field())),
        (field(), z_scores(field())),
        (z_scores(field()), stored(field(), "uint16")),
        (z_scores(field()), field() - 1000),
        (field(), field() * 1e9),
        (field(), field(0.7, 0) * 255),
        (field() * 255, field()),
        (stored(field(0.3, 0.5), "12 bits"), stored(field(0.3, 0.5), "uint16")),
    ],
)
def test_values_that_no_bit_depth_explains_are_refused(trained, applied):
    with pytest.raises(cs.InputError, match="Process both in the same way"):
        ratio(trained, applied)


def test_z_scores_are_taken_by_a_model_of_z_scores():
    assert ratio(z_scores(field()), z_scores(field(0))) == 1
