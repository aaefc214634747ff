import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_chromaseg as cs

AREA = 100 * 0.5e-3**2  # mm²


@pytest.fixture
def mask(chromaseg):
    values = np.ones((40, 40), np.uint8)
    values[10:20, 10:20] = 2
    tifffile.imwrite("a.tif", values, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    return cs.read_labels("a.tif")


def test_a_unit_alone_converts_the_pixel_size_in_python(mask):
    assert cs.measure(mask, unit="mm")["area"][1] == pytest.approx(AREA)
    assert cs.find_objects(mask, unit="mm").table["area"][0] == pytest.approx(AREA)
    scores = cs.evaluate(mask, mask, unit="mm").classes
    assert scores.loc[2, "reference_area"] == pytest.approx(AREA)
    assert cs.measure(mask, spacing=(2, 2), unit="mm")["area"][1] == 400


@pytest.mark.parametrize("command", ["kmeans", "objects"])
def test_a_unit_alone_converts_the_pixel_size_in_commands(chromaseg, mask, command):
    def smallest(options):
        assert chromaseg(f"{command} a.tif -o out {options}").code == 0
        areas = pd.read_csv("out/areas.csv")
        return areas["area"].min(), areas["unit"][0]

    assert smallest("--unit mm") == (pytest.approx(AREA), "mm²")
    assert smallest("--spacing 2,2") == (400, "scale units²")


def test_a_remembered_pixel_size_is_converted_too(chromaseg, mask):
    chromaseg("kmeans a.tif -o out --spacing 2,2 --unit mm")
    chromaseg("kmeans a.tif -o out --unit cm")
    assert pd.read_csv("out/areas.csv")["area"].min() == pytest.approx(4)
