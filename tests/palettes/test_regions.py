"""Closed regions, and the one under a click."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage.measure import label
from typer.testing import CliRunner

import napari_chromaseg as cs
from napari_chromaseg.cli.app import app
from napari_chromaseg.images.image import as_image
from napari_chromaseg.palettes.regions import rbf_regions, region_at


def ball(shape, centre, radius):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1) < radius


def noisy(values, noise=0.03):
    return values + np.random.default_rng(0).normal(0, noise, values.shape)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("rule", [{}, {"alpha": 0.5}], ids=["automatic", "published"])
def test_objects_and_background_are_one_region_each_across_tiles(rule):
    shape, centres = (600, 700), [(510, 515), (100, 100)]
    discs = [ball(shape, centre, 40) for centre in centres]
    regions = rbf_regions(noisy(discs[0] + 0.7 * discs[1]), **rule)
    assert_array_equal(np.unique(regions), [1, 2, 3])
    for disc, centre in zip(discs, centres, strict=True):
        assert overlap(regions == regions[centre], disc) > 0.97


def test_a_gap_in_a_wall_does_not_join_two_rooms():
    image = np.ones((90, 120))
    image[:, 58:63] = 0
    image[42:47, 58:63] = 1
    regions = rbf_regions(noisy(image))
    assert regions[45, 20] != regions[45, 100]
    assert len(np.unique(regions[:, :50])) == len(np.unique(regions[:, 70:])) == 1


def test_the_regions_of_a_photo_are_connected_and_follow_its_borders(photo):
    regions = rbf_regions(photo)
    assert label(regions, connectivity=1).max() == regions.max() == len(np.unique(regions)) > 10
    is_edge = ndimage.maximum_filter(regions, 3) != ndimage.minimum_filter(regions, 3)
    assert is_edge[cs.rbf_borders(photo)].mean() > 0.85
    assert_array_equal(rbf_regions(da.from_array(photo, chunks=50)), regions)


def test_a_volume_has_solids_and_each_frame_its_own_numbers():
    solid = ball((30, 50, 50), (15, 25, 25), 11)
    regions = rbf_regions(noisy(solid), axes="ZYX")
    assert overlap(regions == regions[15, 25, 25], solid) > 0.9
    by_plane = rbf_regions(noisy(solid), axes="ZYX", directions="YX")
    assert by_plane[14, 25, 25] != by_plane[15, 25, 25]
    assert rbf_regions(noisy(solid), axes="TYX").max() == 2


def test_missing_pixels_are_in_no_region():
    image = noisy(ball((80, 80), (40, 40), 15))
    image[:, :10] = np.nan
    regions = rbf_regions(image)
    assert_array_equal(regions == 0, np.isnan(image))
    assert regions.max() == 2
    assert not region_at(as_image(image), (5, 5))[1].any()


def test_a_click_gives_the_object_in_its_plane_of_a_lazy_stack():
    disc = ball((700, 900), (600, 800), 30)
    stack = np.zeros((2, 3, 700, 900), np.float32)
    stack[1, 1] = noisy(disc)
    window, region = region_at(as_image(da.from_array(stack), "TCYX"), (1, 590, 810))
    filled = np.zeros((2, 700, 900), bool)
    filled[window] = region
    assert overlap(filled[1], disc) > 0.95 and not filled[0].any()


def test_a_click_on_a_faint_object_beside_a_bold_one_does_not_flood_the_background():
    faint = ball((300, 300), (220, 220), 12)
    image = noisy(ball((300, 300), (60, 60), 30) + 0.05 * faint, 0.003)
    window, region = region_at(as_image(image), (220, 220))
    assert overlap(region, faint[window]) > 0.85
    assert region_at(as_image(image), (150, 40))[1].sum() > 0.8 * image.size


def test_too_large_an_image_and_a_click_outside_are_refused():
    with pytest.raises(cs.InputError, match="coarser level"):
        rbf_regions(da.zeros((2**14, 2**14), dtype=np.uint8))
    with pytest.raises(cs.InputError, match="outside"):
        region_at(as_image(np.ones((9, 9))), (9, 0))


def test_the_command_writes_the_same_regions(photo, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", photo)
    arguments = ["borders", str(tmp_path / "a.tif"), "-o", str(tmp_path / "b.tif"), "--closed"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert_array_equal(cs.read_labels(tmp_path / "b.tif"), cs.rbf_regions(photo))
