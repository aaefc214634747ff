"""The window reads a file as the command and Python do."""

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from napari.layers._source import layer_source
from numpy.testing import assert_array_equal
from PIL import Image as Picture
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QListWidget

import napari_chromaseg as cs
from napari_chromaseg.widgets.layers.opening import get_reader, layers_for_files
from napari_chromaseg.widgets.layers.origins import origin_of, stated_for
from napari_chromaseg.widgets.layers.source import source_of
from napari_chromaseg.widgets.workspace import workspace_of


def noise(*shape):
    return np.random.default_rng(shape).integers(4000, size=shape, dtype=np.uint16)


def write_sections(path, *sections):
    with tifffile.TiffWriter(path) as tiff:
        for name, pixels in zip(["liver", "gut"], sections, strict=True):
            notes = {"axes": "CYX", "Name": name, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
            notes |= {"SignificantBits": 12, "Channel": {"Name": ["DAPI", "GFP"]}}
            tiff.write(pixels, metadata=notes)


def test_each_series_opens_as_one_image_with_named_channels(viewer, tmp_path):
    write_sections(tmp_path / "a.ome.tif", noise(2, 30, 40), noise(2, 30, 40) // 2)
    path = str(tmp_path / "a.ome.tif")
    for data, options, _ in get_reader(path)(path):
        viewer.add_image(data, **options)
    assert [layer.name for layer in viewer.layers][1:3] == ["a_liver: GFP", "a_gut: DAPI"]
    viewer.layers.move(3, 0)
    source = source_of(viewer, viewer.layers[0])
    expected = cs.read_image(path, series="gut")
    assert_array_equal(source.data[:, :, :], expected)
    assert (source.name, source.axes, source.spacing) == ("a_gut", "CYX", (0.5, 0.5))
    stated = stated_for(source.layers)
    assert (stated["channel_names"], stated["bit_depth"]) == (("DAPI", "GFP"), 12)


def test_napari_opens_the_first_series_and_we_know_which(viewer, tmp_path):
    write_sections(tmp_path / "a.ome.tif", noise(2, 30, 40), noise(2, 20, 20))
    (layer,) = viewer.open(tmp_path / "a.ome.tif", plugin="napari")
    assert origin_of(layer).ref == cs.find_images(tmp_path).images[0]
    assert source_of(viewer, layer).spacing == (0.5, 0.5)


def test_a_file_per_plane_opens_as_a_volume(viewer, tmp_path):
    for z, plane in enumerate(noise(3, 30, 40)):
        tifffile.imwrite(tmp_path / f"a_z{z}.tif", plane)
    (layer,) = map(viewer.add_layer, layers_for_files([tmp_path], "*_z{Z}.tif"))
    assert (layer.name, source_of(viewer, layer).axes) == ("a", "ZYX")
    assert_array_equal(cs.read_image(origin_of(layer).ref), layer.data)


def test_another_plugins_channels_are_one_image_whatever_their_colours(viewer, tmp_path):
    pyramid = {"multiscales": [{"axes": ["c", "y", "x"], "datasets": [{"path": "0"}]}]}
    group = zarr.create_group(tmp_path / "a.zarr", zarr_format=2, attributes=pyramid)
    group.create_array("0", data=noise(3, 30, 40))
    for _ in range(2):
        with layer_source(path=str(tmp_path / "a.zarr"), reader_plugin="napari-ome-zarr"):
            layers = viewer.add_image(noise(3, 30, 40), channel_axis=0, colormap="gray")
            for layer in layers:
                layer.data = layer.data.copy()
        assert source_of(viewer, layers[1]).layers == tuple(layers)


def test_the_user_picks_among_many_images(qtbot, tmp_path):
    for well in range(20):
        tifffile.imwrite(tmp_path / f"well{well}.tif", noise(8, 9))

    def pick():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(QListWidget).item(17).setSelected(True)
        dialog.accept()

    QTimer.singleShot(0, pick)
    assert [layer.name for layer in layers_for_files([tmp_path])] == ["well0", "well17"]


def write_turned(path, pixels):
    notes = Picture.Exif()
    notes[0x0112] = 6
    Picture.fromarray(pixels[..., :3]).save(path, exif=notes)


MISREAD = {
    "cmyk.jpg": lambda path, a: Picture.frombytes("CMYK", (50, 40), a.tobytes()).save(path),
    "turned.jpg": write_turned,
    "cmyk.tif": lambda path, a: tifffile.imwrite(path, a, photometric="separated"),
    "ycbcr.tif": lambda path, a: tifffile.imwrite(
        path, a[..., :3], photometric="ycbcr", subsampling=(1, 1)
    ),
    "palette.tif": lambda path, a: tifffile.imwrite(path, a[..., 0], colormap=noise(3, 256) * 16),
    "deep.png": lambda path, a: path.write_bytes(imagecodecs.png_encode(noise(40, 50, 3))),
}


@pytest.fixture
def pixels():
    return noise(40, 50, 4).astype(np.uint8)


@pytest.mark.parametrize("dock_first", [True, False])
def test_what_napari_misreads_is_put_right(viewer, qtbot, tmp_path, pixels, dock_first):
    if dock_first:
        workspace_of(viewer)
    for name, write in MISREAD.items():
        write(tmp_path / name, pixels)
        viewer.open(tmp_path / name)
    qtbot.waitUntil(lambda: not workspace_of(viewer).busy)
    shown = {origin_of(layer).ref.name: layer.data for layer in viewer.layers}
    assert len(viewer.layers) == len(MISREAD)
    for name in MISREAD:
        assert_array_equal(shown[name], cs.read_image(tmp_path / name), err_msg=name)


def test_rereading_spares_the_users_work(viewer, tmp_path, pixels):
    MISREAD["cmyk.tif"](tmp_path / "a.tif", pixels)
    write_turned(tmp_path / "b.jpg", pixels)
    (changed,), (painted_on,) = viewer.open(tmp_path / "a.tif"), viewer.open(tmp_path / "b.jpg")
    changed.data = pixels // 2
    viewer.add_labels(np.zeros((40, 50), np.uint8))
    workspace_of(viewer)
    assert_array_equal(changed.data, pixels // 2)
    assert painted_on.data.shape == (40, 50, 3)


def test_labels_painted_on_a_photos_side_turn_with_it(viewer, tmp_path, pixels):
    write_turned(tmp_path / "a.jpg", pixels)
    labels = np.zeros((40, 50), np.int32)
    labels[:10, :20] = 1
    tifffile.imwrite(tmp_path / "labels.tif", labels)
    workspace_of(viewer)
    viewer.open(tmp_path / "a.jpg")
    assert_array_equal(viewer.open(tmp_path / "labels.tif")[0].data, np.rot90(labels, -1))


def test_the_dock_offers_other_series_and_channel_files(viewer, open_widget, click, tmp_path):
    write_sections(tmp_path / "a.ome.tif", noise(2, 30, 40), noise(2, 30, 40) // 2)
    viewer.open(tmp_path / "a.ome.tif")
    widget = open_widget(viewer, "Pixel Classifier")
    click(widget, "Open the file's other images (1)")
    assert [origin_of(layer).series for layer in viewer.layers] == ["liver", "gut", "gut"]

    viewer.layers.clear()
    for number, name in enumerate(["B02_w2", "B03_w1", "B02_w1"]):
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(30, 40) + number)
        viewer.open(tmp_path / f"{name}.tif")
    widget.picker.refresh()
    click(widget, "Join 2 files as channels of one image")
    click(widget, "B02_w2")  # unticked, it is still there to be measured
    source = widget.picker.source
    assert (source.name, source.channels) == ("B02", (0,))
    assert [layer.name for layer in source.layers] == ["B02_w1", "B02_w2"]


def test_a_reference_that_takes_the_typed_size_leaves_the_slider_alone(viewer):
    source = source_of(viewer, viewer.add_image(noise(20, 30, 40)))
    workspace_of(viewer).set_pixel_size(source, (50, 4.6, 4.6), "nm")
    before = viewer.dims.current_step
    viewer.add_labels(np.zeros((20, 30, 40), np.uint8))
    assert viewer.dims.current_step == before
