import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from skimage import data

import napari_chromaseg as cs
from napari_chromaseg.project.colour_classes import ColourClasses
from napari_chromaseg.project.files import load_project, save_project

PHOTO = data.immunohistochemistry()[:120, :150]
BUTTONS = {"K-means": "Find clusters", "LARFSOM Quantization": "Quantize"}


@pytest.fixture
def kmeans(viewer, open_widget):
    viewer.add_image(PHOTO.copy(), name="a")
    return open_widget(viewer, "K-means")


def names(viewer):
    return [layer.name for layer in viewer.layers]


def pick(widget, settle, *swatches):
    for index in swatches:
        widget.classes.swatches.buttons[index].click()
    settle(widget)


@pytest.mark.parametrize(
    ("title", "route", "method", "model"),
    [
        ("K-means", "menu", "K-means", cs.KMeans()),
        ("LARFSOM Quantization", "proxy", "LARFSOM", cs.Larfsom()),
    ],
)
def test_one_click_gives_what_the_api_gives(
    viewer, open_widget, click, title, route, method, model
):
    widget = open_widget(viewer, title, route)
    click(widget, BUTTONS[title])
    assert widget.status.is_problem and "Open an image" in widget.status.text
    place = {"scale": (0.5, 0.5), "translate": (7, -3), "rotate": 20, "units": ("um", "um")}
    image = viewer.add_image(PHOTO, name="a", **place)
    click(widget, BUTTONS[title])

    clusters, colours = viewer.layers[f"a {method} clusters"], viewer.layers[f"a {method} colours"]
    quality = model.fit(PHOTO).measure(PHOTO)
    np.testing.assert_array_equal(clusters.data, model.predict(PHOTO))
    np.testing.assert_array_equal(colours.data, model.quantize(PHOTO))
    for layer in (clusters, colours):
        np.testing.assert_allclose(layer.data_to_world((9, 40)), image.data_to_world((9, 40)))
        assert layer.units == image.units
    swatches = widget.classes.swatches.buttons
    assert [swatch.text() for swatch in swatches] == [f"{share:.1%}" for share in quality.shares]
    assert swatches[0].colour == "#" + bytes(round(value) for value in model.palette[0]).hex()
    np.testing.assert_allclose(clusters.features["share"], quality.shares)
    figures = widget.figures.value
    assert f"{len(model.palette)} colours, {model.iterations} iterations" in figures
    assert f"PSNR {quality.psnr:.2f} dB" in figures
    assert (f"TWCV {quality.twcv:.4g}" in figures) == (method == "K-means")
    assert widget.native.minimumSizeHint().width() <= 350


def test_running_again_updates_the_same_layers(viewer, open_widget, click):
    viewer.add_image(PHOTO, name="a")
    widget = open_widget(viewer, "LARFSOM Quantization")
    click(widget, "Quantize")
    layers, before = list(viewer.layers), names(viewer)
    widget.detail.value, widget.seed.value = 2, 5
    widget.interpolate.value = widget.paper.value = True
    click(widget, "Quantize")
    model = cs.Larfsom.paper(2, 5).fit(PHOTO)
    assert list(viewer.layers) == layers and names(viewer) == before
    np.testing.assert_array_equal(layers[2].data, model.quantize(PHOTO, interpolate=True))
    np.testing.assert_allclose(layers[1].get_color(1)[:3], model.palette[0] / 255, atol=0.003)
    assert f"{model.measure(PHOTO, True).psnr:.2f}" in widget.figures.value


def test_corrections_are_never_overwritten(viewer, kmeans, click):
    click(kmeans, "Find clusters")
    corrected = viewer.layers["a K-means clusters"]
    corrected.paint((20, 20), 9)
    kept = corrected.data.copy()
    kmeans.clusters.value = 4
    click(kmeans, "Find clusters")
    np.testing.assert_array_equal(corrected.data, kept)
    assert viewer.layers["a K-means clusters"].data.max() == 4


def test_split_and_chosen_channels(viewer, open_widget, click):
    viewer.add_image(PHOTO, name="a", channel_axis=2)
    widget = open_widget(viewer, "K-means")
    click(widget, "Find clusters")
    quantized = [viewer.layers[f"a K-means channel {i}"].data for i in range(3)]
    np.testing.assert_array_equal(np.dstack(quantized), cs.KMeans().fit(PHOTO).quantize(PHOTO))
    ticks = widget.picker.channels
    ticks.itemWidget(ticks.item(1)).click()
    assert "a K-means clusters (out of date)" in names(viewer)
    click(widget, "Find clusters")
    assert names(viewer)[3:] == [f"a K-means {n}" for n in ("clusters", "channel 0", "channel 2")]
    expected = cs.KMeans().fit(PHOTO, channels=[0, 2]).predict(PHOTO)
    np.testing.assert_array_equal(viewer.layers["a K-means clusters"].data, expected)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2, 5, 40, 50), "CZYX"),
        ((5, 2, 40, 50), "ZCYX"),
        ((1, 1, 40, 50), "TCYX"),
        ((3, 40, 50, 4), "TYXC"),
        ((40, 50), "YX"),
    ],
)
def test_any_axes(viewer, open_widget, click, settle, shape, axes):
    pixels = np.random.default_rng(0).integers(4000, size=shape).astype(">u2")
    if axes.endswith("C"):
        pixels[..., 3] = 65535
    labels = list(axes.removesuffix("C"))
    viewer.add_image(pixels, name="a", axis_labels=labels, scale=range(2, 2 + len(labels)))
    widget = open_widget(viewer, "K-means")
    click(widget, "Find clusters")
    pick(widget, settle, 1)
    model = cs.KMeans().fit(pixels, axes=axes)
    for name in ("a K-means clusters", "a K-means classes"):
        layer = viewer.layers[name]
        np.testing.assert_array_equal(
            layer.data.squeeze(), model.predict(pixels, axes=axes).squeeze()
        )
        np.testing.assert_array_equal(layer.scale[-2:], viewer.layers["a"].scale[-2:])
    quantized = model.quantize(pixels, axes=axes)
    np.testing.assert_array_equal(viewer.layers["a K-means colours"].data, quantized)


def test_a_lazy_pyramid_is_previewed_at_the_chosen_level(viewer, open_widget, click, settle):
    frames = np.stack([PHOTO[..., channel] for channel in range(3)])
    pyramid = [da.from_array(frames[:, ::step, ::step], chunks=(1, 32, 32)) for step in (1, 2)]
    viewer.add_image(pyramid, name="a", axis_labels=list("TYX"))
    viewer.dims.set_point(0, 0)
    widget = open_widget(viewer, "K-means")
    widget.picker.level.value = 1
    click(widget, "Find clusters")
    pick(widget, settle, 1)
    layers = [viewer.layers[f"a K-means {name} (incomplete)"] for name in ("clusters", "classes")]
    assert layers[0].data.any(axis=(1, 2)).tolist() == [True, False, False]
    assert "PSNR" not in widget.figures.value
    click(widget, "Compute the whole image")
    expected = cs.KMeans().fit(pyramid[1], axes="TYX").predict(pyramid[1], axes="TYX")
    for layer in layers:
        np.testing.assert_array_equal(layer.data, expected)
        assert layer.scale.tolist() == [1, 2, 2] and "(" not in layer.name
    assert "PSNR" in widget.figures.value


def test_swatches_make_a_mask_that_outlives_a_new_run(viewer, kmeans, click, settle):
    kmeans.clusters.value = 4
    click(kmeans, "Find clusters")
    pick(kmeans, settle, 0, 1, 1)
    click(kmeans, "Add class")
    kmeans.classes.class_name.native.textEdited.emit("<b>Lumen")
    pick(kmeans, settle, 3)
    kmeans.classes.current.value = 0
    pick(kmeans, settle, 2)
    mask, clusters = viewer.layers["a K-means classes"], viewer.layers["a K-means clusters"]
    np.testing.assert_array_equal(mask.data, np.array([0, 2, 1, 0, 3])[clusters.data])
    assert mask.metadata["class_names"] == {1: "Background", 2: "Class 2", 3: "<b>Lumen"}
    assert f"<b>Lumen {np.mean(mask.data == 3):.1%}" in kmeans.classes.areas.value

    before = mask.data.copy()
    kmeans.clusters.value = 20
    click(kmeans, "Find clusters")
    assert mask.name == "a K-means classes" and 0.7 < np.mean(mask.data == before) < 1


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_classes_become_starter_strokes(viewer, open_widget, click, settle, wrap):
    viewer.add_image(wrap(PHOTO), name="a", channel_axis=2)
    widget = open_widget(viewer, "K-means")
    click(widget, "Find clusters")
    click(widget, "Refine by painting")
    assert widget.status.is_problem and "two classes" in widget.status.text
    pick(widget, settle, 0)
    click(widget, "Refine by painting")
    classifier = viewer.window.dock_widgets["Pixel Classifier (Chromaseg)"]
    settle(classifier)
    classifier.stop()
    strokes, mask = viewer.layers.selection.active.data, viewer.layers["a K-means classes"].data
    assert set(np.unique(strokes)) == {0, 1, 2}
    np.testing.assert_array_equal(strokes[strokes > 0], mask[strokes > 0])


def test_a_folder_gets_the_same_palette_and_classes(viewer, kmeans, click, settle, tmp_path):
    tifffile.imwrite(tmp_path / "half.tif", PHOTO[:60])
    click(kmeans, "Find clusters")
    pick(kmeans, settle, 0)
    click(kmeans, "Next: Folder")
    folder = viewer.window.dock_widgets["Folder (Chromaseg)"]
    folder.setup.images.value = str(tmp_path)
    click(folder, "Run on folder")
    (path,) = tmp_path.glob("*/*.tif")
    np.testing.assert_array_equal(
        tifffile.imread(path), viewer.layers["a K-means classes"].data[:60]
    )
    assert pd.read_csv(next(tmp_path.glob("*/areas.csv")))["name"].tolist() == [
        "Background",
        "Class 2",
    ]


def test_the_classes_of_colours_are_kept_in_the_project(viewer, kmeans, click, settle, tmp_path):
    click(kmeans, "Find clusters")
    pick(kmeans, settle, 0)
    classes = list(kmeans.classes.classes)
    other = viewer.add_image(PHOTO[:50], name="b")
    for layer, expected in ((other, [1] * len(classes)), (viewer.layers["a"], classes)):
        kmeans.picker.layer.value = layer
        click(kmeans, "Find clusters")
        assert kmeans.classes.classes == expected
    save_project(tmp_path / "work.chromaseg", kmeans.project)
    (kept,) = load_project(tmp_path / "work.chromaseg").get(ColourClasses).groupings.values()
    assert list(kept.classes) == classes


def test_an_image_without_pixels_gets_a_message_and_changes_nothing(viewer, open_widget, click):
    viewer.add_image(np.full((40, 40), np.nan), name="a", contrast_limits=(0, 1))
    widget = open_widget(viewer, "K-means")
    click(widget, "Find clusters")
    assert widget.status.is_problem and "no usable pixels" in widget.status.text
    assert names(viewer) == ["a"]


def test_new_pixels_make_the_result_out_of_date(viewer, kmeans, click):
    click(kmeans, "Find clusters")
    viewer.layers["a"].scale = (2, 2)
    kmeans.picker.refresh()
    assert kmeans.classes.swatches.buttons
    viewer.layers["a"].data = PHOTO[::-1]
    assert all(name.endswith("(out of date)") for name in names(viewer)[1:])
    assert not kmeans.classes.swatches.buttons and "again" in kmeans.status.text


@pytest.mark.parametrize("event", ["cancel", "delete", "close", "rename"])
def test_interruptions(viewer, kmeans, click, settle, qtbot, event):
    click(kmeans, "Find clusters")
    clusters = viewer.layers["a K-means clusters"]
    kmeans.clusters.value = 5
    click(kmeans, "Find clusters", wait=False)
    if event == "cancel":
        click(kmeans, "Cancel")
    elif event == "delete":
        viewer.layers.remove("a")
    elif event == "close":
        viewer.window.remove_dock_widget(kmeans.native)
    else:
        viewer.layers["a"].name = "b"
    qtbot.wait(200)
    settle(kmeans)
    assert clusters.data.max() == (5 if event == "rename" else 2)
    assert not kmeans.status.is_problem
