from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

import napari_chromaseg as cs
from napari_chromaseg.palettes import neighbourhoods
from napari_chromaseg.palettes.borders import plan_borders

both_rules = pytest.mark.parametrize("rule", [{}, {"alpha": 0.5}], ids=["automatic", "published"])


def ball(shape, radius, spacing=1):
    places = np.moveaxis(np.indices(shape), 0, -1) - np.divide(shape, 2.05)
    return np.linalg.norm(places * spacing, axis=-1) < radius


def noisy(mask, noise=0.1):
    return mask + np.random.default_rng(0).normal(0, noise, mask.shape)


def assert_outlines(borders, region):
    """The borders lie on the region's rim, and leave no way out of it."""
    cube = np.ones((3,) * region.ndim)
    inside, outside = (
        ndimage.binary_erosion(m, cube, 2, border_value=1) for m in (region, ~region)
    )
    assert not borders[inside | outside].any()
    parts = ndimage.label(~borders)[0]
    assert inside.any() and not np.intersect1d(parts[inside], parts[outside]).size


def plain_rule(quantized, nodes, alpha, p, axis):
    def shifted(by):
        padded = np.pad(quantized, [(2, 2)] * (quantized.ndim - 1) + [(0, 0)], "symmetric")
        return np.roll(padded, -by, axis)[(slice(2, -2),) * (quantized.ndim - 1)]

    future, past = p * quantized + (1 - p) * shifted(1), p * shifted(-1) + (1 - p) * shifted(-2)
    winners = cdist(future.reshape(-1, nodes.shape[1]), nodes).argmin(axis=1)
    radius = alpha * cdist(nodes, nodes).max(axis=1)[winners].reshape(future.shape[:-1])
    u1 = np.exp(-np.linalg.norm(past - future, axis=-1) / (2 * radius**2))
    return u1 < 1 - u1


@pytest.mark.parametrize(("alpha", "p"), [(0.66, 0.8), (0.4, 0.6), (0.5, 1)])
@pytest.mark.parametrize("directions", ["X", "Y", "Z", "yx", None])
def test_the_published_rule_agrees_with_its_equations(photo, alpha, p, directions):
    volume = photo.reshape(4, 32, -1, 3)
    som = cs.Larfsom.paper(1.65).fit(volume, axes="ZYXC")
    nodes = som.palette / 255
    quantized = nodes[som.predict(volume, axes="ZYXC") - 1]
    axes = ["ZYX".index(letter) for letter in (directions or "ZYX").upper()]
    expected = np.any([plain_rule(quantized, nodes, alpha, p, axis) for axis in axes], axis=0)
    found = cs.rbf_borders(volume, som, alpha=alpha, p=p, directions=directions, axes="ZYXC")
    assert found.dtype == bool and expected.any()
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("noise", [0, 0.05, 0.3])
def test_a_disc_gets_one_thin_closed_line(noise):
    disc = ball((90, 100), 30)
    borders = cs.rbf_borders(noisy(disc, noise))
    assert_outlines(borders, disc)
    assert ndimage.label(borders, np.ones((3, 3)))[1] == 1
    assert not ndimage.binary_erosion(borders, np.ones((2, 2))).any()


def test_corners_and_thin_lines_are_outlined():
    shapes = np.zeros((90, 140), bool)
    shapes[10:50, 20:70] = shapes[70:72, 10:130] = True
    borders = cs.rbf_borders(shapes)
    assert_outlines(borders[:60], shapes[:60])
    assert np.all(borders[60:, 12:128].sum(axis=0) == 2)


def test_colours_of_equal_brightness_have_a_border():
    disc = ball((60, 60), 18)
    assert_outlines(cs.rbf_borders(np.where(disc[..., None], (150, 90, 60), (90, 150, 60))), disc)


def test_an_object_in_any_one_of_many_channels_is_found():
    disc = ball((60, 60), 18)
    image = noisy(np.zeros((20, 60, 60)), 0.02)
    image[13] += disc
    assert_outlines(cs.rbf_borders(image, axes="CYX"), disc)


@pytest.mark.parametrize("shape", [(300, 300), (300, 300, 3)])
def test_empty_fields_have_no_borders(shape):
    rng = np.random.default_rng(0)
    ramp = np.indices(shape)[1]
    for field in (rng.normal(100, 5, shape), rng.poisson(0.3, shape), ramp, noisy(ramp, 5)):
        assert not cs.rbf_borders(field).any()


def test_a_hot_pixel_hides_no_border():
    disc = ball((90, 100), 30)
    image = noisy(disc)
    image[3, 3] = 1e4
    assert_outlines(cs.rbf_borders(image)[10:], disc[10:])


@both_rules
@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (2, 2, 3), (40, 40, 3)])
def test_constant_and_tiny_images_have_no_borders(rule, shape):
    borders = cs.rbf_borders(np.full(shape, 7, np.uint8), **rule)
    assert borders.shape == shape[:2] and not borders.any()


@both_rules
def test_an_image_smaller_than_the_filters_works(rule):
    step = np.repeat([[0.0, 1.0]], 6, axis=1).repeat(3, axis=0)
    assert cs.rbf_borders(step, **rule)[:, 6].all()


@pytest.mark.parametrize("thickness", [1, 3, 6])
def test_a_ball_gets_a_closed_surface_at_any_spacing(thickness):
    spacing = (thickness, 1, 1)
    region = ball((72 // thickness, 64, 64), 22, spacing)
    assert_outlines(cs.rbf_borders(noisy(region, 0.03), spacing=spacing), region)


def test_thick_planes_are_not_blurred_into_each_other():
    disc = ball((64, 64), 18)
    volume = np.zeros((10, 64, 64))
    volume[4:6] = disc
    thin = cs.rbf_borders(volume, spacing=(1, 1, 1))
    assert thin[:, 31, 31].sum() == 2  # a face on each side
    thick = cs.rbf_borders(volume, spacing=(40, 1, 1))
    assert_outlines(thick[4], disc)
    assert not np.delete(thick, [4, 5], axis=0).any()
    np.testing.assert_array_equal(cs.rbf_borders(volume, spacing=(4, 0.1, 0.1)), thick)


@both_rules
@pytest.mark.parametrize("how", [{"axes": "TYX"}, {"axes": "ZYX", "directions": "YX"}])
def test_frames_and_planes_can_stand_alone(rule, how):
    frames = np.zeros((3, 64, 64))
    frames[1] = ball((64, 64), 18)
    assert cs.rbf_borders(frames, **how, **rule).any(axis=(1, 2)).tolist() == [False, True, False]


@both_rules
def test_only_the_chosen_direction_is_compared(rule):
    stripes = np.indices((50, 60))[1] // 20 % 2 * 1.0
    assert cs.rbf_borders(stripes, directions="X", **rule)[:, [20, 40]].all()
    assert not cs.rbf_borders(stripes, directions="Y", **rule).any()


@both_rules
@pytest.mark.parametrize("spacing", [None, (1, 2.5), (1, 1, 1), (3, 1, 1), (0.5, 1, 1)])
def test_tiles_and_chunks_leave_no_trace(photo, rule, spacing):
    is_volume = spacing is not None and len(spacing) == 3
    image = np.stack([photo[z : z + 60, :70, 0] for z in range(56)]) if is_volume else photo
    plan = plan_borders(image, spacing=spacing, **rule)
    whole, tiled = (
        replace(plan, operation=replace(plan.operation, tile_shape=shape))
        for shape in ((999, 999, 999), (28, 29, 31))
    )
    assert len(whole.tiles) == 1 < len(tiled.tiles)
    expected = whole.compute()
    assert expected.any()
    np.testing.assert_array_equal(tiled.compute(), expected)
    np.testing.assert_array_equal(tiled.lazy(), expected)
    lazy = cs.rbf_borders(da.from_array(image, chunks=37), spacing=spacing, **rule)
    assert isinstance(lazy, da.Array)
    np.testing.assert_array_equal(lazy, expected)


def test_storage_does_not_change_the_borders(photo, stored_otherwise):
    np.testing.assert_array_equal(cs.rbf_borders(stored_otherwise), cs.rbf_borders(photo))


@both_rules
def test_a_gap_has_no_border_around_it(rule):
    image = ball((90, 120), 20) * 0.5 + 0.5
    expected = cs.rbf_borders(image, **rule)
    image[5:15, 5:40] = np.nan
    assert expected.any()
    np.testing.assert_array_equal(cs.rbf_borders(image, **rule), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha must be"),
        ({"p": 1.5}, "p must be"),
        ({"directions": "Z"}, "letters Y, X"),
        ({"directions": ""}, "letters Y, X"),
        ({"palette": np.zeros((2, 3))}, "fitted Larfsom"),
        ({"palette": cs.KMeans()}, "not fitted"),
        ({"palette": cs.KMeans(), "channels": [0]}, "own channels"),
    ],
)
def test_mistakes_are_explained(photo, options, message):
    with pytest.raises(cs.InputError, match=message):
        cs.rbf_borders(photo, **options)


def test_blur_and_change_agree_with_scipy():
    values = np.random.default_rng(0).random((12, 20, 41), np.float32)
    blur = neighbourhoods.gaussian(np.array([1, 0, 4.0]))
    found = neighbourhoods.blurred(values, blur)
    expected = ndimage.gaussian_filter(values, (1, 0, 4), radius=neighbourhoods.reach_of(blur))
    np.testing.assert_allclose(found, expected[2:-2, :, 9:-9], rtol=1e-5)
    total = np.ones((10, 18, 39), np.float32)
    neighbourhoods.add_squared_change(values, 1, 0.5, total)
    expected = 1 + np.gradient(values, axis=1)[1:-1, 1:-1, 1:-1] ** 2
    np.testing.assert_allclose(total, expected, rtol=1e-5)


def test_following_a_border_agrees_with_dilation():
    chance = np.pad(np.random.default_rng(0).random((15, 20, 25)), 1)
    sure, possible = chance > 0.997, chance > 0.85
    found = neighbourhoods.extended(sure, possible, np.ones(3, int), 4)
    expected = ndimage.binary_dilation(sure, np.ones((3, 3, 3)), 4, possible)
    assert sure.sum() < expected.sum() < possible.sum()
    np.testing.assert_array_equal(found, expected)
