"""Whether an image is of the kind that a model was fitted on."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

import napari_chromaseg as cs
from napari_chromaseg import InputError
from napari_chromaseg.images.image import as_image
from napari_chromaseg.images.signature import Signature
from napari_chromaseg.storage.archive import write_archive


def signature_of(pixels, axes=None, spacing=None, unit=None, channels=None):
    image = replace(as_image(pixels, axes, spacing, channels), unit=unit)
    return Signature.of(image, np.reshape(pixels, (-1, 1)).astype(np.float32))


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


@pytest.mark.parametrize(
    "damage",
    [
        {"channels": [3]},
        {"channels": [-1]},
        {"channels": [0, 0]},
        {"channels": [0.5]},
        {"channels": []},
        {"channel_count": "3"},
        {"axes": "CQX"},
        {"is_volume": True},
        {"spacing": [1, 0]},
        {"spacing": [1]},
        {"unit": "furlong"},
        {"dtype": "object"},
        {"dtype": "colour"},
        {"levels": [2, 1]},
        {"levels": [0, float("nan")]},
        {"step": 0},
        {"bit_depth": 1000},
        {"ratios": [["uint16", -1]]},
    ],
    ids=str,
)
def test_a_damaged_signature_is_refused_on_loading(damage, tmp_path):
    state = cs.KMeans().fit(np.arange(27.0).reshape(3, 3, 3), axes="CYX").state()
    state["signature"] |= damage
    write_archive(tmp_path / "damaged.chromaseg", {"model": {"kind": "kmeans", **state}})
    with pytest.raises(InputError, match="damaged"):
        cs.load(tmp_path / "damaged.chromaseg")
