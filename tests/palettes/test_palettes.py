"""What LARFSOM and K-means share."""

import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage.metrics import peak_signal_noise_ratio

import napari_chromaseg as cs
from napari_chromaseg.images.image import as_image
from napari_chromaseg.palettes.grouping import inherited_classes, plan_classes
from napari_chromaseg.palettes.nearest import nearest
from napari_chromaseg.palettes.one_pass import OnePass

DEFAULTS = {"kmeans": lambda: cs.KMeans(5), "larfsom": lambda: cs.Larfsom(1.65)}
ALL = {**DEFAULTS, "paper": lambda: cs.Larfsom.paper(1.65)}


@pytest.fixture(params=ALL)
def model(request):
    return ALL[request.param]()


@pytest.fixture(params=DEFAULTS)
def default(request):
    return DEFAULTS[request.param]()


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("count", [3, 255])
def test_nearest_colours_agree_with_scipy(channels, count):
    rng = np.random.default_rng(channels)
    pixels, centres = rng.random((1100, channels), np.float32), rng.random((count, channels))
    indices, distances = nearest(pixels.T, centres, 3)
    exact = cdist(pixels, centres.astype(np.float32), "sqeuclidean")
    least = np.sort(exact)[:, :3]
    np.testing.assert_allclose(distances.T, least, rtol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(exact, indices.T, 1), least, rtol=1e-4)


def test_pixels_get_the_nearest_colour_numbered_from_dark_to_bright(model, photo):
    labels = model.fit(photo).predict(photo)
    assert np.all(np.diff(model.palette.sum(axis=1)) >= 0)
    distances = cdist(photo.reshape(-1, 3), model.palette)
    chosen = distances[np.arange(labels.size), labels.ravel() - 1]
    np.testing.assert_allclose(chosen, distances.min(axis=1), atol=0.2)
    np.testing.assert_array_equal(model.quantize(photo), np.rint(model.palette)[labels - 1])


def test_figures_agree_with_their_definitions(model, photo):
    labels = model.fit(photo).predict(photo)
    painted, quality = model.palette[labels - 1], model.measure(photo)
    assert quality.twcv == pytest.approx(np.square(painted - photo).sum(), rel=1e-5)
    assert quality.psnr == pytest.approx(peak_signal_noise_ratio(photo, painted, data_range=255))
    counts = np.bincount(labels.ravel(), minlength=len(model.palette) + 1)[1:]
    np.testing.assert_allclose(quality.shares, counts / labels.size)


def test_interpolation_weighs_three_colours_by_inverse_squared_distance(photo):
    image = photo / 255
    model = cs.Larfsom().fit(image)
    distances = cdist(image.reshape(-1, 3), model.palette, "sqeuclidean")
    weights = (distances <= np.sort(distances)[:, 2:3]) / distances
    expected = weights @ model.palette / weights.sum(axis=1, keepdims=True)
    errors = np.abs(model.quantize(image, interpolate=True).reshape(-1, 3) - expected)
    assert np.quantile(errors, 0.99) < 1e-3  # the third colour is sometimes a tie
    assert model.measure(image, interpolate=True).psnr > model.measure(image).psnr + 0.5


def test_storage_does_not_change_the_labels(default, photo, stored_otherwise):
    expected = default.fit(photo).predict(photo)
    stated = as_image(
        stored_otherwise, bit_depth=12 if 255 < stored_otherwise.max() < 4096 else None
    )
    assert np.mean(default.predict(stated) == expected) > 0.99
    np.testing.assert_array_equal(default.fit(stored_otherwise).predict(stored_otherwise), expected)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">u2", "u4", "i8", "u8", "f2", "f8"])
def test_two_flat_colours_come_back_in_the_type_of_the_image(default, dtype):
    image = (np.arange(40 * 30).reshape(40, 30) % 7 < 3).astype(dtype)
    for interpolate in (False, True):
        quantized = default.fit(image).quantize(image, interpolate)
        assert quantized.dtype == np.dtype(dtype).newbyteorder("=")
        np.testing.assert_array_equal(quantized, image)
    assert default.measure(image).psnr == np.inf


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (20, 20), (20, 20, 3)])
@pytest.mark.parametrize("value", [0, 77])
def test_a_constant_image_is_one_cluster(model, shape, value):
    image = np.full(shape, value, np.uint8)
    assert np.all(model.fit(image).predict(image) == 1)
    np.testing.assert_array_equal(model.quantize(image, interpolate=True), image)


def test_a_constant_channel_changes_nothing(default, photo):
    padded = np.concatenate([photo, np.full_like(photo[..., :2], 9)], axis=2)
    np.testing.assert_array_equal(
        default.fit(padded).predict(padded), default.fit(photo).predict(photo)
    )


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_bad_pixels_get_0_and_spoil_nothing(default, photo, bad):
    image = photo / 255
    image[:10, :, 1] = bad
    labels = default.fit(image).predict(image)
    assert not labels[:10].any()
    np.testing.assert_array_equal(labels[10:], default.fit(image[10:]).predict(image[10:]))
    assert default.measure(image).twcv == pytest.approx(default.measure(image[10:]).twcv)


def test_transparent_pixels_get_0(default, photo):
    image = np.dstack([photo, np.full_like(photo[..., 0], 255)])
    image[:, :30, 3] = 0
    np.testing.assert_array_equal(default.fit(image).predict(image) > 0, image[..., 3] > 0)
    assert default.palette.shape[1] == 3


def test_a_hot_pixel_takes_no_cluster():
    image = np.random.default_rng(0).normal(100, 3, (60, 60)).astype(np.uint16)
    image[:, 30:] += 50
    image[5, 50] = 65535
    labels = cs.KMeans(2).fit(image).predict(image)
    assert np.all(labels[:, :30] == 1) and np.all(labels[:, 30:] == 2)


def test_chosen_channels_are_stored_with_the_model(model, photo, tmp_path):
    expected = model.fit(photo[..., [2, 0]]).predict(photo[..., [2, 0]])
    model.fit(photo, channels=[2, 0]).save(tmp_path / "palette.chromaseg")
    loaded = cs.load(tmp_path / "palette.chromaseg")
    np.testing.assert_array_equal(loaded.predict(photo), expected)
    np.testing.assert_array_equal(loaded.quantize(photo, True), model.quantize(photo, True))


def test_axes_and_chunks_do_not_matter(default, photo):
    expected = default.fit(photo).predict(photo)
    lazy = da.from_array(np.moveaxis(photo, 2, 0)[None], chunks=(1, 2, 50, 33))
    labels = default.fit(lazy, axes="TCYX").predict(lazy, axes="TCYX")
    assert isinstance(labels, da.Array)
    np.testing.assert_array_equal(labels, expected[None])
    assert default.quantize(lazy, axes="TCYX").compute().shape == lazy.shape


def test_mistakes_are_explained_and_the_last_fit_stays(model, photo):
    with pytest.raises(cs.InputError, match="not fitted"):
        model.predict(photo)
    palette = model.fit(photo).palette
    with pytest.raises(cs.InputError, match="no usable pixels"):
        model.fit(np.full((9, 9), np.nan))
    with pytest.raises(cs.InputError, match=r"3 channel.*has 1"):
        model.predict(photo[..., 0])
    np.testing.assert_array_equal(model.palette, palette)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((cs.KMeans, {"n_clusters": n}) for n in (0, 256, 2.5, "2")),
        *((cs.Larfsom, {"activity_threshold": a}) for a in (0, -1, np.nan, np.inf, None)),
        (cs.KMeans, {"seed": -1}),
    ],
)
def test_impossible_settings_are_refused(kind, settings):
    with pytest.raises(cs.InputError, match="must be"):
        kind(**settings)


def test_clusters_become_classes(photo):
    model = cs.KMeans(4).fit(photo)
    mask = plan_classes(model, [2, 0, 7, 2], photo).compute()
    np.testing.assert_array_equal(mask, np.array([0, 2, 0, 7, 2])[model.predict(photo)])
    old, new = np.array([[0.0], [100.0]]), np.array([[5.0], [40.0], [90.0]])
    assert inherited_classes(old, [3, 1], new) == [3, 3, 1]


@pytest.mark.parametrize("has_gaps", [False, True])
def test_one_pass_gives_what_the_separate_calls_give(photo, has_gaps):
    pixels = np.moveaxis(np.tile(photo, (5, 1, 1)), 2, 0)
    if has_gaps:
        pixels = np.where(np.arange(pixels.shape[-1]) < 20, np.nan, pixels / 255)
    image = as_image(pixels, "CYX", channels=[2, 0])
    model = cs.KMeans(5).fit(image)
    shared = OnePass(model, image)
    np.testing.assert_array_equal(shared.labels.compute(), model.predict(image))
    np.testing.assert_array_equal(shared.quantized.compute(), model.quantize(image))
    for found, expected in zip(shared.measure(), model.measure(image), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)
