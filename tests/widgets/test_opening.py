"""The window reads a file as the command and Python do."""

import numpy as np
import tifffile
import zarr
from napari.layers._source import layer_source
from numpy.testing import assert_array_equal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QListWidget

import napari_chromaseg as cs
from napari_chromaseg.widgets.layers.opening import get_reader, layers_for_files
from napari_chromaseg.widgets.layers.origins import origin_of, stated_for
from napari_chromaseg.widgets.layers.source import source_of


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
