import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.images.image import reordered
from napari_chromaseg.io.info import FileInfo
from napari_chromaseg.io.tables import as_text, write_csv
from napari_chromaseg.io.writing import in_one_piece, save_image, write_image

AXES = ["YX", "YXC", "CYX", "ZYX", "TYX", "ZTYX", "TZCYX", "CZYX", "ZYXC", "PTYX", "YXZ", "XY"]


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
@pytest.mark.parametrize("is_large", [False, True])
@settings(derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck))
@given(
    axes=st.sampled_from(AXES),
    sizes=st.tuples(*[st.integers(2, 5)] * 5),
    dtype=st.sampled_from(["u1", "u2", "u4", "i1", "i8", "f4", "f8"]),
    unit=st.sampled_from(["nm", "µm", "Å", None]),
    has_size=st.booleans(),
    is_tiled=st.booleans(),
)
def test_results_keep_values_axes_and_pixel_size(
    tmp_path_factory, request, suffix, is_large, axes, sizes, dtype, unit, has_size, is_tiled
):
    if is_large:
        request.getfixturevalue("streamed")
    values = np.random.default_rng(0).integers(100, size=sizes[: len(axes)]).astype(dtype)
    spacing = (50, 4.6, 0.65)[-2 - ("Z" in axes) :] if has_size else None
    info = FileInfo(values.shape, axes, spacing, unit if has_size else None, is_tiled=is_tiled)
    path = tmp_path_factory.mktemp("result") / f"a{suffix}"
    write_image(path, info, values.dtype, in_one_piece(values))
    image = cs.read_image(path)
    assert image.axes == axes or (suffix == ".zarr" and sorted(image.axes) == sorted(axes))
    assert_array_equal(reordered(image, image.axes, axes), values, strict=True)
    assert (image.spacing, image.unit) == (info.spacing, info.unit)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".zarr"])
@pytest.mark.parametrize("is_large", [False, True])
def test_results_open_in_napari(tmp_path, request, open_in_napari, strokes, suffix, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    save_image(tmp_path / f"a{suffix}", strokes, "YX")
    layer = open_in_napari(tmp_path / f"a{suffix}")
    assert_array_equal(layer.data, strokes)


def test_a_mask_is_an_imagej_hyperstack(tmp_path):
    mask = np.full((2, 3, 8, 9), 2, np.uint8)
    info = FileInfo(mask.shape, "TZYX", (2, 0.5, 0.25), "µm")
    write_image(tmp_path / "a.tif", info, mask.dtype, in_one_piece(mask))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        expected = {"frames": 2, "slices": 3, "spacing": 2, "unit": "um", "max": 2}
        assert expected.items() <= tiff.imagej_metadata.items()
        assert tiff.pages[0].resolution == (4, 2)
        assert not tiff.pages[0].is_tiled


def test_png_refuses_a_stack_and_leaves_nothing(tmp_path):
    with pytest.raises(cs.InputError, match="Write TIFF"):
        save_image(tmp_path / "a.png", np.ones((2, 8, 9), np.uint8), "ZYX")
    assert not list(tmp_path.iterdir())


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    names = pd.Index(["=1+1", " @x", "-a", "b,\n=c"], name="+name")
    table = pd.DataFrame({"area": [-1.5, np.nan, 3, 4], "unit": "µm²"}, index=names)
    write_csv(table, tmp_path / "a.csv")
    read = pd.read_csv(tmp_path / "a.csv")
    assert read["'+name"].tolist() == ["'=1+1", "' @x", "'-a", "b,\n=c"]
    assert_array_equal(read["area"], table["area"])
    assert as_text(table, "\t").splitlines()[2] == "' @x\t\tµm²"
