import pickle

import numpy as np
import pytest

from napari_chromaseg import InputError
from napari_chromaseg.images.array import ImageArray
from napari_chromaseg.images.image import as_image
from napari_chromaseg.images.units import conversion, length_unit


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((50, 60), {}, "YX"),
        ((50, 60, 3), {}, "YXC"),
        ((2, 2, 3), {}, "YXC"),
        ((50, 60, 6), {}, "YXC"),
        ((20, 50, 60), {"spacing": (2, 1, 1)}, "ZYX"),
        ((3, 50, 60), {"axes": "cyx"}, "CYX"),
    ],
)
def test_axes_that_are_clear(shape, options, axes):
    assert as_image(np.zeros(shape), **options).axes == axes


def test_axes_of_length_one_are_no_question():
    image = as_image(np.zeros((1, 1, 50, 60)))
    assert (image.extent, len(image.frames), image.channel_count) == ((1, 50, 60), 1, 1)


@pytest.mark.parametrize("shape", [(3, 50, 60), (20, 50, 60), (5, 50, 60, 3), (2, 9, 50, 60)])
def test_ambiguous_axes_name_the_option(shape):
    with pytest.raises(InputError, match=r"ambiguous.*axes=.*--axes"):
        as_image(np.zeros(shape))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros(5), {}, "2 to 6 axes"),
        (np.zeros((0, 5)), {}, "empty"),
        (np.broadcast_to(np.uint8(0), (2**21, 2**21)), {}, "over"),
        (np.zeros((5, 5), complex), {}, "real numbers"),
        ("cells.tif", {}, "read_image"),
        (None, {}, "real numbers"),
        ([[1, 2], [3]], {}, "not an array"),
        (np.zeros((5, 5)), {"axes": "YXC"}, "one letter per axis"),
        (np.zeros((5, 5)), {"axes": "YY"}, "not valid"),
        (np.zeros((5, 5)), {"axes": "AB"}, "not valid"),
        (np.zeros((5, 5)), {"axes": "ZX"}, "must include Y and X"),
        (np.zeros((129, 5, 5)), {"axes": "CYX"}, "limit is 128"),
        *(
            (np.zeros((5, 5)), {"spacing": spacing}, "one positive number")
            for spacing in (1, (1,), (1, 0), (1, np.nan), (1, 1, 1), ("a", "b"))
        ),
        *(
            (np.zeros((5, 5, 3)), {"channels": channels}, "cannot be chosen")
            for channels in ([], [3], [-1], [0, 0], ["red"])
        ),
    ],
)
def test_mistakes_are_explained(image, options, message):
    with pytest.raises(InputError, match=message):
        as_image(image, **options)


def test_alpha_is_told_from_a_fourth_stain():
    pixels = np.random.default_rng(0).integers(256, size=(40, 40, 4), dtype=np.uint8)
    assert as_image(pixels).channel_count == 4
    assert as_image(pixels, "YXS").channel_count == 3
    pixels[..., 3] = 0
    assert as_image(pixels).channel_count == 4
    pixels[10:, :, 3] = 255
    assert as_image(pixels).channel_count == 3
    assert as_image(np.moveaxis(pixels, 2, 0), "CYX").channel_count == 4


def test_masked_pixels_are_missing():
    image = as_image(np.ma.masked_equal([[1, 2], [3, 2]], 2))
    _, missing = image.colours(image.read((), (slice(None),) * 3))
    assert missing.tolist() == [[[False, True], [False, True]]]


def test_an_array_keeps_its_meaning_only_while_that_is_true():
    array = ImageArray(np.zeros((8, 8, 8)), "ZYX", (2, 1, 1), "µm")
    for same in (
        array * 2,
        array.astype(np.uint8),
        array.copy(),
        pickle.loads(pickle.dumps(array)),
    ):
        image = as_image(same)
        assert (image.axes, image.spacing, image.unit) == ("ZYX", (2, 1, 1), "µm")
    for changed in (array.T, array[::2], array[0], array.T.copy(), np.moveaxis(array, 0, 2)):
        assert (changed.axes, changed.spacing) == (None, None)
    planar = ImageArray(np.zeros((3, 8, 9)).transpose(1, 2, 0), "YXC")
    assert (planar / 2).axes == planar.astype("f4").axes == planar.copy().axes == "YXC"
    assert planar.transpose(2, 0, 1).axes is None
    assert as_image(array, axes="TYX").spacing == (1, 1)


def test_units():
    names = ["Microns", "micrometre", "um", "NM", "pixel", None]
    assert [*map(length_unit, names)] == ["µm", "µm", "µm", "nm", None, None]
    assert conversion("nm", "µm") == 0.001 and conversion(None, "µm") == 1
