import numpy as np
import tifffile
from skimage import data

import napari_chromaseg as cs

PHOTO = data.immunohistochemistry()[:120, :150]


def test_automatic_and_published_borders_share_one_layer(viewer, open_widget, click):
    viewer.add_image(PHOTO, name="a", scale=(0.5, 0.5), translate=(3, 4))
    widget = open_widget(viewer, "RBF Borders", "menu")
    click(widget, "Find borders")
    layer = viewer.layers["a borders"]
    np.testing.assert_array_equal(layer.data, cs.rbf_borders(PHOTO))
    assert layer.data.any() and layer.colormap.map(0)[3] == 0
    np.testing.assert_allclose(layer.extent.world, viewer.layers["a"].extent.world)

    widget.automatic.value = False
    widget.alpha.value, widget.p.value, widget.direction.value = 0.5, 0.9, "X"
    click(widget, "Find borders")
    expected = cs.rbf_borders(PHOTO, alpha=0.5, p=0.9, directions="X")
    np.testing.assert_array_equal(layer.data, expected)
    assert len(viewer.layers) == 2 and widget.native.minimumSizeHint().width() <= 350

    viewer.layers["a"].data = np.zeros_like(PHOTO)
    click(widget, "Find borders")
    assert not layer.data.any() and "Lower the selectivity" in widget.status.text


def test_a_volume_follows_its_voxel_size(viewer, open_widget, click, settle):
    volume = np.stack([PHOTO[3 * z : 3 * z + 60, :70, 0] for z in range(8)])
    image = viewer.add_image(volume, name="a", axis_labels=list("ZYX"), scale=(4, 1, 1))
    widget = open_widget(viewer, "RBF Borders")
    assert "Z" in widget.direction.choices
    click(widget, "Find borders")
    layer = viewer.layers["a borders"]
    np.testing.assert_array_equal(layer.data, cs.rbf_borders(volume, spacing=(4, 1, 1)))
    for scale, name in [((8, 2, 2), "a borders"), ((2, 2, 2), "a borders (out of date)")]:
        image.scale = scale
        settle(widget)
        assert layer.name == name


def test_a_folder_gets_the_same_borders(viewer, open_widget, click, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PHOTO)
    widget = open_widget(viewer, "RBF Borders")
    click(widget, "Next: Folder")
    folder = viewer.window.dock_widgets["Folder (Chromaseg)"]
    folder.setup.images.value = str(tmp_path)
    click(folder, "Run on folder")
    (path,) = tmp_path.glob("*/*.tif")
    np.testing.assert_array_equal(tifffile.imread(path), cs.rbf_borders(PHOTO))


def test_closed_regions_are_a_layer_of_their_own(viewer, open_widget, click):
    viewer.add_image(PHOTO, name="a")
    widget = open_widget(viewer, "RBF Borders")
    widget.closed_regions.value = True
    click(widget, "Find borders")
    np.testing.assert_array_equal(viewer.layers["a closed regions"].data, cs.rbf_regions(PHOTO))
    np.testing.assert_array_equal(viewer.layers["a borders"].data, cs.rbf_borders(PHOTO))
