import dask.array as da
import numpy as np
import pytest
import shapely
from shapely import affinity

import napari_chromaseg as cs
from napari_chromaseg.images.array import ImageArray
from napari_chromaseg.images.image import as_image
from napari_chromaseg.measurement.areas import Areas
from napari_chromaseg.measurement.geometry import outline_of, outlines_of, pixels_of
from napari_chromaseg.measurement.measuring import measure
from napari_chromaseg.measurement.regions import Region, Regions, grid_of_regions


@pytest.fixture
def halves():
    """Class 1 on the left and class 2 on the right, wider than one tile."""
    mask = np.ones((100, 1000), np.uint8)
    mask[:, 500:] = 2
    return mask


def pixels(table):
    return table.set_index(["region", "class"])["pixels"].to_dict()


@pytest.mark.parametrize("seed", range(3))
def test_outlines_give_back_their_pixels(seed):
    labels = np.random.default_rng(seed).choice([0, 3, 10**9], (25, 30))
    for value, outline in outlines_of(labels).items():
        assert outline.is_valid
        np.testing.assert_array_equal(pixels_of(outline, np.s_[0:25, 0:30]), labels == value)
    moved = outline_of(labels == 3, (100, 200))
    np.testing.assert_array_equal(pixels_of(moved, np.s_[105:125, 210:230]), labels[5:, 10:] == 3)


def test_a_rotated_ring_holds_the_pixels_whose_centres_are_inside():
    ring = affinity.rotate(shapely.box(5, 9, 55, 41) - shapely.Point(25, 25).buffer(8.3), 31)
    y, x = np.mgrid[3:50, 7:70] + 0.5
    expected = shapely.contains_xy(ring, x, y)
    np.testing.assert_array_equal(pixels_of(ring, np.s_[3:50, 7:70]), expected)


def test_areas_by_labelled_region(halves):
    regions = np.zeros_like(halves)
    regions[:10, 490:520], regions[50:, :2] = 7, 9
    table = measure(ImageArray(halves, "YX", (0.5, 0.2), "mm"), regions=regions)
    assert list(table) == ["region", "class", "pixels", "share", "area", "unit"]
    assert pixels(table) == {(7, 1): 100, (7, 2): 200, (9, 1): 100, (9, 2): 0}
    np.testing.assert_allclose(table["share"], [1 / 3, 2 / 3, 1, 0])
    np.testing.assert_allclose(table["area"], [10, 20, 10, 0])
    assert set(table["unit"]) == {"mm²"}
    with pytest.raises(cs.InputError, match=r"\(50, 1000\)"):
        measure(halves, regions=regions[:50])


def test_overlaps_count_in_both_and_exclusions_in_neither(halves):
    regions = Regions(
        (
            Region("a", shapely.box(480, 0, 520, 10)),
            Region("b", shapely.box(510, 0, 530, 10)),
            Region("fold", shapely.box(505, 0, 515, 5), excludes=True),
        )
    )
    expected = {("a", 1): 200, ("a", 2): 150, ("b", 1): 0, ("b", 2): 175}
    assert pixels(measure(halves, regions=regions)) == expected
    assert Regions.from_json(regions.to_json()) == regions
    assert regions.selection(as_image(halves)).sum() == 450
    assert measure(halves, regions=regions.items[2:])["pixels"].tolist() == [50000, 49950]


def test_a_grid_shares_out_every_pixel(halves):
    table = measure(halves, regions=grid_of_regions((0, 0, 1000, 100), 8, 16))
    assert table["pixels"].sum() == halves.size
    assert table["region"].iloc[[0, -1]].tolist() == ["A1", "H16"]


def test_regions_of_one_plane_or_frame():
    square = shapely.box(0, 0, 2, 3)
    regions = [Region("all", square), Region("one", square, plane=1, frame=(1,))]
    table = measure(np.ones((2, 4, 9, 9), int), regions=regions, axes="TZYX")
    assert table["pixels"].tolist() == [24, 0, 24, 6]
    assert table["time"].tolist() == [0, 0, 1, 1]


def test_only_touched_tiles_are_read():
    read = []

    def block(block_id=None):
        read.append(block_id)
        return np.ones((512, 512), np.uint8)

    mask = da.map_blocks(block, chunks=((512,) * 8,) * 2, meta=np.empty((0, 0), np.uint8))
    assert measure(mask, regions={"a": shapely.box(600, 600, 700, 700)})["pixels"][0] == 10000
    assert read == [(1, 1)]


def test_missing_pixels_are_counted_and_a_spacing_needs_no_unit(halves):
    halves[:10] = 0
    areas = Areas(as_image(halves, "YX", (2, 2)), {1: "soil", 2: "plant"})
    list(areas.counted([(np.s_[0:100, 0:1000], halves)]))
    row = areas.rows()[1]
    assert (row["missing_pixels"], row["share"], row["fraction"]) == (10000, 0.45, 0.5)
    objects = cs.find_objects(halves, 2, spacing=(2, 2)).table
    assert (row["area"], row["unit"]) == (objects["area"][0], objects["unit"][0])
