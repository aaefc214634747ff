"""Whether an image is of the kind that a model was fitted on."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from napari_chromaseg import InputError
from napari_chromaseg.images.image import as_image
from napari_chromaseg.images.signature import Signature

STORAGES = {
    "uint8": ("u1", 255),
    "uint16": ("u2", 65535),
    "12 bits": ("u2", 4095),
    "big-endian": (">u2", 65535),
    "int16": ("i2", 32767),
    "uint32": ("u4", 2**32 - 1),
    "float": ("f4", 1),
    "float to 255": ("f8", 255),
}


def signature_of(pixels, axes=None, spacing=None, unit=None, channels=None):
    image = replace(as_image(pixels, axes, spacing, channels), unit=unit)
    return Signature.of(image, np.reshape(pixels, (-1, 1)).astype(np.float32))


def field(objects=0.7, background=0.06):
    pixels = np.random.default_rng(0).normal(background, background / 10, (60, 60))
    pixels[20:40, 20:40] += objects
    return pixels


def stored(pixels, storage):
    dtype, scale = STORAGES[storage]
    return (pixels * scale).astype(dtype)


@pytest.mark.parametrize("trained", STORAGES)
@pytest.mark.parametrize("applied", STORAGES)
def test_the_factor_between_two_ways_of_storing_a_picture(trained, applied):
    factor = signature_of(stored(field(), trained)).storage_factor(
        as_image(stored(field(), applied))
    )
    assert factor == pytest.approx(STORAGES[applied][1] / STORAGES[trained][1])


@pytest.mark.parametrize("brightness", [0.01, 0.05, 0.2])
def test_a_dim_picture_converted_by_the_range_of_its_type(brightness):
    integers, floats = (stored(field() * brightness, way) for way in ("uint16", "float"))
    assert signature_of(integers).storage_factor(as_image(floats)) == pytest.approx(1 / 65535)
    assert signature_of(floats).storage_factor(as_image(integers)) == pytest.approx(65535)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("other", [field(0), field(0.1), field() / 2, field(0.1, 0.7), field() * 0])
def test_an_empty_dim_or_full_field_is_not_stretched(storage, other):
    signature = signature_of(stored(field(), storage))
    assert signature.storage_factor(as_image(stored(other, storage))) == 1


@pytest.mark.parametrize("trained", ["uint8", "uint16", "12 bits"])
def test_an_empty_field_stays_empty_as_floats(trained):
    factor = signature_of(stored(field(), trained)).storage_factor(as_image(field(0)))
    assert factor == pytest.approx(1 / STORAGES[trained][1])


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
    ],
)
def test_values_that_no_bit_depth_explains_are_refused(trained, applied):
    with pytest.raises(InputError, match="Process both in the same way"):
        signature_of(trained).storage_factor(as_image(applied))


def test_z_scores_are_taken_by_a_model_of_z_scores():
    assert signature_of(z_scores(field())).storage_factor(as_image(z_scores(field(0)))) == 1


def test_a_model_settles_ambiguous_axes_and_brings_its_channels():
    signature = signature_of(np.ones((3, 30, 40)), "CYX", channels=[2, 0])
    image = signature.accept(np.ones((3, 50, 60)))
    assert (image.axes, image.channels) == ("CYX", (2, 0))
    assert signature.accept(np.ones((50, 60, 3))).axes == "YXC"
    assert signature_of(np.ones((30, 40))).accept(np.ones((9, 30, 40))).axes == "TYX"
    assert signature_of(np.ones((5, 30, 40)), "ZYX").accept(np.ones((9, 30, 40))).axes == "ZYX"


@pytest.mark.parametrize("shape", [(30, 40), (30, 40, 2), (30, 40, 5), (5, 30, 40)])
def test_other_channels_are_refused(shape):
    with pytest.raises(InputError, match=r"3 channel\(s\), but this one has"):
        signature_of(np.ones((30, 40, 3))).accept(np.ones(shape))


def test_another_pixel_size_or_no_depth_is_refused():
    def volume(spacing, unit):
        return replace(as_image(np.ones((4, 9, 9)), "ZYX", spacing), unit=unit)

    signature = signature_of(np.ones((4, 9, 9)), "ZYX", (2, 0.5, 0.5), "µm")
    signature.check_geometry(volume((2100, 510, 510), "nm"))
    signature.check_geometry(volume(None, None))
    with pytest.raises(InputError, match=r"2 x 0.5 x 0.5 µm, but this image has 2 x 1 x 1 µm"):
        signature.check_geometry(volume((2, 1, 1), "µm"))
    with pytest.raises(InputError, match="pixel size"):
        signature.check_geometry(volume((2, 0.5, 0.5), "nm"))
    with pytest.raises(InputError, match="no depth"):
        signature.check_geometry(as_image(np.ones((9, 9))))


def test_a_signature_survives_json():
    signature = signature_of(np.ones((3, 9, 9)), "CYX", (0.5, 0.5), "µm", [1])
    assert Signature.from_json(json.loads(json.dumps(asdict(signature)))) == signature
