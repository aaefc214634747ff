"""Files that released versions wrote keep giving the same masks. Never regenerate them."""

from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import napari_chromaseg as cs

VERSION_1 = Path(__file__).parent / "fixtures" / "version1"


@pytest.mark.parametrize(
    ("model", "image"),
    [
        ("volume", "volume.tif"),
        ("volume_hybrid", "volume.tif"),
        ("sixteen_bits", "sixteen_bits.tif"),
        ("kmeans", "b.png"),
        ("larfsom", "b.png"),
        ("published_larfsom", "b.png"),
        ("published_classifier", "b.png"),
        ("published_hybrid", "b.png"),
        ("relit_hybrid", "b.png"),
        ("two_images", "b.png"),
    ],
)
def test_a_file_of_version_1_gives_its_mask_also_when_saved_again(model, image, tmp_path):
    pixels = cs.read_image(VERSION_1 / image)
    expected = cs.read_labels(VERSION_1 / f"{model}_mask.tif")
    loaded = cs.load(VERSION_1 / f"{model}.chromaseg")
    assert_array_equal(loaded.predict(pixels), expected)
    loaded.save(tmp_path / "again.chromaseg")
    assert_array_equal(cs.load(tmp_path / "again.chromaseg").predict(pixels), expected)
