import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QFileDialog
from skimage import draw

from napari_chromaseg.io.outlines import read_outlines
from napari_chromaseg.measurement.objects.recipe import ObjectRecipe
from napari_chromaseg.measurement.outlines import to_napari
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.objects import SavedObjects
from napari_chromaseg.project.regions import SavedRegions

CENTRES = [(y, x) for y in (20, 60, 100) for x in (20, 60, 100, 140)]


@pytest.fixture
def scene():
    """Twelve discs. Those of the top row are bright."""
    mask = np.ones((120, 160), np.uint8)
    image = np.random.default_rng(0).normal(20, 2, mask.shape).astype(np.float32)
    for y, x in CENTRES:
        disc = draw.disk((y, x), 10)
        mask[disc] = 2
        image[disc] += 150 if y == 20 else 60
    return image, mask


def counted(viewer, scene, open_widget, click, settle, **placement):
    viewer.add_image(scene[0], name="cells", **placement)
    names = {"class_names": {1: "Ground", 2: "Cell"}}
    viewer.add_labels(scene[1], name="cells mask", metadata=names, **placement)
    widget = open_widget(viewer, "Objects")
    settle(widget)
    click(widget, "Count objects")
    return widget


@pytest.fixture
def widget(viewer, scene, open_widget, click, settle):
    return counted(viewer, scene, open_widget, click, settle)


@pytest.fixture
def saved_as(monkeypatch, tmp_path):
    def saved_as(name, kind=""):
        for dialog in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / name), kind))
        return tmp_path / name

    return saved_as


def counts(widget):
    return widget.census.found.counts.set_index(["region", "kind"])["count"].to_dict()


def labels(widget):
    """The layer, which always holds just the objects of the table."""
    data = widget.overlay.layer.data
    np.testing.assert_array_equal(data, widget.census.found.labels())
    return data


def test_the_count_follows_the_mask_and_the_settings(widget, viewer, settle):
    assert widget.headline.value == "12 objects"
    viewer.layers["cells mask"].brush_size = 14
    viewer.layers["cells mask"].paint((40, 40), 2)
    settle(widget)
    assert widget.headline.value == "13 objects"
    assert labels(widget)[40, 40]
    widget.settings.automatic.value = False
    widget.settings.smallest.value = 250
    settle(widget)
    assert widget.headline.value == "12 objects"
    viewer.layers.remove("cells mask")
    settle(widget)
    assert widget.census.found is None


def test_edits_by_mouse_keep_numbers_and_survive_a_new_mask(
    shown_viewer, scene, open_widget, click, settle, drag, tmp_path
):
    widget = counted(shown_viewer, scene, open_widget, click, settle)
    before = labels(widget).copy()
    click(widget, "Delete")
    drag(shown_viewer, (20, 20))
    click(widget, "Merge")
    drag(shown_viewer, (60, 20))
    drag(shown_viewer, (60, 60))
    click(widget, "Split")
    drag(shown_viewer, (86, 100), (100, 100), (114, 100))
    settle(widget)
    after = labels(widget).copy()
    assert after[20, 20] == 0
    assert after[60, 20] == after[60, 60] == before[60, 20]
    assert {after[100, 95], after[100, 105]} == {before[100, 100], 13}
    np.testing.assert_array_equal(after[:, 120:], before[:, 120:])
    grown = np.maximum(scene[1], np.roll(scene[1], 2, axis=0))
    shown_viewer.layers["cells mask"].data = grown
    settle(widget)
    assert all(
        labels(widget)[at] == after[at] for at in [(20, 20), (60, 60), (100, 95), (100, 105)]
    )
    save_project(tmp_path / "a.chromaseg", widget.project)
    assert load_project(tmp_path / "a.chromaseg").get(SavedObjects) == widget.project.get(
        SavedObjects
    )
    for _ in range(3):
        click(widget, "Undo")
    np.testing.assert_array_equal(labels(widget)[before > 0], before[before > 0])


def test_painting_on_the_objects_reaches_the_saved_table(widget, click, settle, saved_as):
    layer, area = widget.overlay.layer, widget.census.found.table["area"][0]
    layer.fill((60, 60), 0)
    settle(widget)
    layer.data[20, 30:35] = 1  # which napari does not announce
    layer.data[38:42, 38:42] = 99
    path = saved_as("objects.csv")
    click(widget, "Save CSV…")
    table = pd.read_csv(path).set_index("label")
    assert table.index.tolist() == [1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13]
    assert table["area"][[1, 13]].tolist() == [area + 5, 16]


def test_drawn_regions_in_other_units(viewer, scene, open_widget, click, settle, saved_as):
    widget = counted(viewer, scene, open_widget, click, settle, scale=(2, 2), units=("um", "um"))
    click(widget, "Draw")
    shapes = widget.regions.layers.shapes
    shapes.add_rectangles([[-0.5, -0.5], [79.5, 79.5]])
    settle(widget)
    assert widget.headline.value == "4 objects, 156 per mm²"
    click(widget, "Exclude")
    shapes.add_ellipses([[20, 20], [15, 15]])
    settle(widget)
    assert counts(widget) == {("Region 1", "object"): 3}
    widget.regions.list.topLevelItem(0).setText(0, "Tumour")
    settle(widget)
    assert counts(widget) == {("Tumour", "object"): 3}
    regions = widget.project.get(SavedRegions)
    saved_as("regions.geojson")
    click(widget, "Save regions…")
    widget.regions.list.selectAll()
    click(widget, "Remove")
    assert (len(widget.census.found.table), shapes.data) == (12, [])
    click(widget, "Import…")
    assert counts(widget) == {("Tumour", "object"): 3}
    viewer.layers.remove(shapes)
    assert len(widget.project.get(SavedRegions).by_image) == len(regions.by_image) == 1

    ring = shapely.box(80, 0, 160, 120) - shapely.box(85, 45, 115, 75)
    corners = to_napari(ring)[0] * 2000
    turned = viewer.add_shapes(
        [corners[:, ::-1] * (1, -1)], shape_type="polygon", rotate=90, units=("nm", "nm")
    )
    widget.regions.origin.value = (turned, None)
    click(widget, "Take")
    assert counts(widget)[f"{turned.name} 1", "object"] == 5
    assert widget.census.found.counts["region_area"].iloc[-1] == 4 * (80 * 120 - 30 * 30)


def test_a_grid_and_the_class_of_another_mask(widget, viewer, click):
    widget.regions.rows.value, widget.regions.columns.value = 3, 2
    click(widget, "Grid")
    assert list(counts(widget).values()) == [2] * 6
    assert len(widget.project.get(SavedRegions).shared.items) == 6
    widget.regions.list.selectAll()
    click(widget, "Remove")
    tissue = np.ones((120, 160), np.uint8)
    tissue[:40, :80] = tissue[80:, 120:] = 2
    layer = viewer.add_labels(tissue, metadata={"class_names": {1: "Glass", 2: "Tissue"}})
    widget.regions.origin.value = (layer, 2)
    click(widget, "Take")
    assert counts(widget) == {("Tissue", "object"): 3}


def test_the_ruler_sets_the_pixel_size(widget, click, settle):
    area = widget.census.found.table["area"][0]
    click(widget, "Draw on a ruler")
    widget.pixel_size.ruler.line.layer.add_lines([[10, 10], [70, 90]])
    settle(widget)
    first = widget.census.found.table.iloc[0]
    assert (first["area"], first["unit"]) == (pytest.approx(area / 100), "mm²")


def test_the_histogram_filters_sorts_and_selects(widget, qtbot, click, settle, saved_as):
    panel = widget.measures
    panel.unfold()
    panel.measure.value = "mean_intensity"
    plot = panel.histogram
    qtbot.mousePress(plot, Qt.MouseButton.LeftButton, pos=QPoint(round(plot.x_of(0)), 40))
    qtbot.mouseMove(plot, QPoint(round(plot.x_of(120)), 40))
    qtbot.mouseRelease(plot, Qt.MouseButton.LeftButton)
    settle(widget)
    assert np.unique(labels(widget)).tolist() == [0, 1, 2, 3, 4]
    panel.inside.setText("bright")
    panel.outside.setText("dim")
    click(widget, "Sort")
    assert counts(widget) == {("whole image", "bright"): 4, ("whole image", "dim"): 8}
    colour = widget.overlay.layer.get_color
    assert tuple(colour(1)) == tuple(colour(4)) != tuple(colour(5)) == tuple(colour(12))
    widget.tools.clicked((60, 60))
    assert panel.table.currentIndex().row() == 5
    panel.table.selectRow(8)
    assert widget.census.selected == 9
    path = saved_as("objects.geojson")
    click(widget, "Save objects…")
    assert json.loads(path.read_text())
    outlines = read_outlines(path)
    assert [outline.kind for outline in outlines] == ["bright"] * 4 + ["dim"] * 8
    assert outlines[0].geometry.area == outlines[0].measures["area"]


def test_kinds_are_taught_by_clicks(widget, click):
    click(widget, "Click examples")
    for kind, places in (
        ("object", [(20, 20), (20, 60)]),
        ("not an object", [(60, 20), (100, 60)]),
    ):
        widget.kinds.kind.native.setCurrentText(kind)
        for place in places:
            widget.tools.clicked(place)
    assert np.unique(labels(widget)).tolist() == [0, 1, 2, 3, 4]
    click(widget, "Forget kinds")
    assert labels(widget).max() == 12


def test_it_lives_with_every_layer_and_counts_ids_in_a_volume(viewer, open_widget, click, settle):
    ids = np.zeros((6, 30, 30), np.int32)
    for number in range(5):
        ids[1:4, 3:9, 2 + 5 * number : 7 + 5 * number] = 10 * (number + 1)
    viewer.add_points([[1, 2, 3]])
    viewer.add_shapes()
    widget = open_widget(viewer, "Objects", "menu")
    click(widget, "Count objects")
    assert "no mask" in widget.status.text
    viewer.add_vectors(np.ones((1, 2, 3)))
    viewer.add_tracks([[1, 0, 1, 1], [1, 1, 2, 2]])
    viewer.add_surface((np.eye(3), np.array([[0, 1, 2]])))
    viewer.add_labels(ids)
    click(widget, "Count objects")
    assert widget.census.found.table["area"].tolist() == [90] * 5
    click(widget, "Delete")
    widget.tools.clicked((2, 5, 4))
    assert np.unique(labels(widget)).tolist() == [0, 2, 3, 4, 5]


def test_a_large_image_is_segmented_where_its_regions_lie(
    shown_viewer, scene, open_widget, click, settle
):
    image = np.random.default_rng(1).normal(20, 2, (120, 4096)).astype(np.float32)
    image[:, :160] = image[:, -160:] = scene[0]
    shown_viewer.add_image(da.from_array(image, 512), name="slide", contrast_limits=(0, 200))
    shown_viewer.scene.camera.center, shown_viewer.scene.camera.zoom = (60, 80), 3
    painting = open_widget(shown_viewer, "Pixel Classifier")
    click(painting, "Start painting")
    strokes = shown_viewer.layers.selection.active
    with strokes.block_history():
        strokes.data_setitem(draw.line(40, 5, 40, 150), 1)
        for y in (20, 60):
            strokes.data_setitem(draw.disk((y, 20), 9), 2)
    settle(painting)
    widget = open_widget(shown_viewer, "Objects")
    click(widget, "Count objects")
    assert "Draw a region" in widget.status.text
    click(widget, "Draw")
    widget.regions.layers.shapes.add_rectangles([[0, 4096 - 80], [120, 4096]])
    settle(widget)
    assert counts(widget) == {("Region 1", "object"): 6}


def test_the_first_image_says_whether_all_objects_are_round(widget, viewer, settle):
    assert widget.census.recipe.are_round is True
    lobed = np.ones((120, 160), np.uint8)
    lobed[20:100, 20:50] = lobed[20:100, 90:120] = lobed[55:65, 50:90] = lobed[20:26, :70] = 2
    assert ObjectRecipe(2).look_round(lobed) is False
    widget.mask.value = viewer.add_labels(lobed, metadata={"class_names": {1: "Ground", 2: "Cell"}})
    settle(widget)
    assert widget.census.found.are_round is True
    assert len(widget.census.found.table) > 1
    widget.settings.shape.value = False
    settle(widget)
    assert widget.headline.value == "1 object"


def test_a_typed_pixel_size_and_an_export_that_replaces_nothing(widget, click, settle, saved_as):
    typed = widget.pixel_size.typed
    typed.sizes["Y"].value, typed.unit.value = "0.5", "µm"
    assert widget.overlay.layer.scale.tolist() == [0.5, 0.5]  # at once, for the view
    settle(widget)
    assert widget.headline.value == "12 objects, 2,500 per mm²"
    earlier = saved_as("a", "QuPath (*.geojson)").with_suffix(".geojson")
    earlier.write_text("earlier")
    click(widget, "Save objects…")
    assert (earlier.read_text(), widget.status.is_problem) == ("earlier", True)
