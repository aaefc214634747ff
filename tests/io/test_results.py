from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.images.image import reordered
from napari_chromaseg.io.finding import find_images
from napari_chromaseg.io.info import FileInfo, layout_of
from napari_chromaseg.io.reading import describe
from napari_chromaseg.io.tables import as_text, write_csv
from napari_chromaseg.io.writing import in_one_piece, save_image, write_image

COLOURS = {1: "#ff0010", 7: "#008000"}
AXES = ["YX", "YXC", "CYX", "ZYX", "TYX", "ZTYX", "TZCYX", "CZYX", "ZYXC", "PTYX", "YXZ", "XY"]


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
@pytest.mark.parametrize("is_large", [False, True])
@settings(derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck))
@given(
    axes=st.sampled_from(AXES),
    sizes=st.tuples(*[st.integers(2, 5)] * 5),
    dtype=st.sampled_from(["u1", "u2", "u4", "i1", "i8", "f4", "f8"]),
    unit=st.sampled_from(["nm", "µm", "Å", "inch", None]),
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


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
@pytest.mark.parametrize("spacing", [(2, 0.5, 0.25), (0.5, 0.25)])
def test_a_mask_keeps_its_place_and_frame_interval(tmp_path, name, spacing):
    stated = {"frame_interval": 30, "translation": (-4, 100.5, 7)[-len(spacing) :]}
    info = FileInfo((2, 3, 8, 9), "TZYX", spacing, "µm", **stated)
    mask = np.ones(info.shape, np.uint8)
    write_image(tmp_path / name, info, mask.dtype, in_one_piece(mask), COLOURS)
    image = cs.open_image(tmp_path / name)
    assert layout_of(image, image.shape, image.axes) == info


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.png"])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_mask_shows_its_colours_and_keeps_its_numbers(tmp_path, request, name, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    mask = np.array([[0, 1], [7, 7]], np.uint8)
    save_image(tmp_path / name, mask, "YX", COLOURS)
    with Image.open(tmp_path / name) as picture:
        assert_array_equal(picture, mask)
        shown = np.array(picture.convert("RGB"))
    assert shown.reshape(4, 3).tolist()[:3] == [[0, 0, 0], [255, 0, 16], [0, 128, 0]]
    assert_array_equal(cs.read_labels(tmp_path / name), mask)
    assert_array_equal(cs.read_image(tmp_path / name), mask)


def test_a_zarr_mask_is_a_pyramid_of_labels(tmp_path):
    mask = np.random.default_rng(0).integers(8, size=(4101, 30), dtype=np.uint8)
    save_image(tmp_path / "a.zarr", mask, "YX", COLOURS)
    colours = zarr.open(tmp_path / "a.zarr").attrs["image-label"]["colors"]
    assert colours[1] == {"label-value": 7, "rgba": [0, 128, 0, 255]}
    assert describe(tmp_path / "a.zarr").levels == 6
    for level in range(6):
        image = cs.read_image(tmp_path / "a.zarr", level)
        assert_array_equal(image, mask[:: 2**level, :: 2**level])
    with pytest.raises(cs.InputError, match="Write TIFF"):
        save_image(tmp_path / "b.zarr", np.ones((2,) * 6), "PTCZYX")


@pytest.fixture(scope="module")
def ome_schema():
    """The official schema, which ome-types ships."""
    return etree.XMLSchema(file=Path(find_spec("ome_types").origin).with_name("ome-2016-06.xsd"))


@pytest.mark.parametrize("axes", [*AXES, "TPZCYX"])
@pytest.mark.parametrize("is_large", [False, True])
def test_an_ome_name_gets_valid_ome_xml(tmp_path, request, ome_schema, axes, is_large):
    if is_large:
        request.getfixturevalue("streamed")
    values = np.random.default_rng(0).random((3, 2, 2, 4, 5, 2)[-len(axes) :]).astype("f4")
    unit = ["inch", "Å", None][len(axes) % 3]
    info = FileInfo(values.shape, axes, (0.5, 0.5), unit, frame_interval=2, translation=(1, 2))
    write_image(tmp_path / "a.ome.tif", info, values.dtype, in_one_piece(values))
    ome_schema.assertValid(etree.fromstring(tifffile.tiffcomment(tmp_path / "a.ome.tif").encode()))
    images = list(map(cs.read_image, find_images(tmp_path / "a.ome.tif").images))
    whole = reordered(np.stack(images), "P" + images[0].axes, axes)
    assert_array_equal(whole, values)
    assert (images[0].spacing, images[0].unit) == ((0.5, 0.5), unit)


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
