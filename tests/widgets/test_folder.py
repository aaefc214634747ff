"""The Folder dock, and the way to it from the others."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QInputDialog

import napari_chromaseg as cs
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.review import Review


@pytest.fixture
def photos(tmp_path, photo):
    for name, pixels in {"dry/a": photo, "dry/b": photo[::-1], "wet/a": photo // 3}.items():
        (path := tmp_path / "photos" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return tmp_path / "photos"


@pytest.fixture
def table(photos):
    return lambda name: pd.read_csv(photos / "chromaseg-results" / f"{name}.csv")


@pytest.fixture
def go_to_folder(viewer, click, photos):
    def go(widget):
        click(widget, "Next: Folder")
        dock = viewer.window.dock_widgets["Folder (Chromaseg)"]
        dock.setup.images.value = str(photos)
        return dock

    return go


@pytest.fixture
def painter(viewer, open_widget, click, photos, strokes):
    viewer.open(photos / "dry/a.png")
    viewer.add_labels(strokes, name="a strokes")
    widget = open_widget(viewer, "Pixel Classifier")
    click(widget, "Segment")
    return widget


@pytest.fixture
def dock(painter, go_to_folder, click):
    dock = go_to_folder(painter)
    click(dock, "Run on folder")
    yield dock
    dock.stop()


def choose(dock, settle, name):
    grid = dock.review.grid
    grid.setCurrentIndex(grid.model().index([r.name for r in grid.results].index(name)))
    settle(dock)
    return dock.review.view.mask_layer


def test_from_strokes_to_a_report(dock, viewer, photos, click, settle, table, monkeypatch, qtbot):
    assert "3 of 3" in dock.status.text and "may not fit a.png" in dock.status.text
    assert dock.review.grid.results[0].name == "wet/a.png"
    assert f"dry {table('groups')['mean'][0]:.3g} ±" in dock.headline.value
    results = photos / "chromaseg-results"
    assert_array_equal(cs.read_labels(results / "dry/a.tif"), viewer.layers["a mask"].data)

    mask = choose(dock, settle, "wet/a.png")
    assert_array_equal(mask.data, cs.read_labels(results / "wet/a.tif"))
    assert "darker" in dock.status.text and not viewer.layers["a"].visible
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_: ("Taken at dusk", True))
    click(dock, "Exclude…")
    accepted = dock.review.view.opened.result.name
    click(dock, "Accept")
    assert table("images").set_index("image")["state"][accepted] == "accepted"
    assert set(table("areas")["group"]) == {"dry"}
    assert "Taken at dusk" in (results / "report.html").read_text("utf-8")
    last = dock.review.view.opened.result
    qtbot.keyClick(dock.review.grid, Qt.Key.Key_Home)
    settle(dock)
    assert dock.review.view.opened.result is not last

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *asked: (asked[2], ""))
    click(dock, "Export…")
    assert Image.open(results / "figures" / "a.png").height > 60
    dock.publish.groups.value = "name:1"
    settle(dock)
    click(dock, "Run on folder")
    assert table("images")["group"].tolist() == ["a", "b", "a"]

    save_project(photos / "p.chromaseg", dock.project)
    states = [d.state for d in load_project(photos / "p.chromaseg").get(Review).decisions.values()]
    assert states == ["excluded", "accepted"]


def test_hand_edits_reach_the_tables_and_the_project(dock, click, settle, table):
    mask = choose(dock, settle, "dry/b.png")
    before = int((mask.data == 2).sum())
    click(dock, "Edit mask")
    mask.brush_size = 5
    mask.paint((10, 70), mask.selected_label)
    added = int((mask.data == 2).sum()) - before
    assert added > 9
    other = choose(dock, settle, "dry/a.png")  # at once, before the edit has settled
    assert other.mode == "pan_zoom"
    unchanged = other.data.copy()
    other.undo()
    assert_array_equal(other.data, unchanged)
    assert table("areas").query("image == 'dry/b.png'")["pixels"].tolist()[1] == before + added
    assert table("images")["state"].tolist() == ["unreviewed", "corrected", "unreviewed"]
    assert dock.project.images[-1].edits.ids.size == added


def test_new_strokes_update_all_but_accepted_masks(dock, painter, viewer, click, settle, table):
    choose(dock, settle, "dry/b.png")
    click(dock, "Accept")
    choose(dock, settle, "wet/a.png")
    click(dock, "Add strokes")
    settle(painter)
    strokes = viewer.layers.selection.active
    strokes.brush_size = 8
    strokes.paint((18, 25), 2)
    strokes.paint((45, 60), 1)
    settle(painter)
    assert "has changed" in dock.status.text and viewer.layers["a"].visible
    before = table("images")["model"].tolist()
    click(dock, "Run on folder")
    assert (table("images")["model"] == before).tolist() == [False, True, False]
    assert table("images")["Class 2_percent"][2] == pytest.approx(11.1, abs=1.5)
    settle(painter)
    assert "has changed" not in dock.status.text


def test_the_check_is_in_the_report_until_a_mask_changes(dock, photos, click, settle, qtbot):
    report = photos / "chromaseg-results" / "report.html"
    dock.check.spot_count.value = dock.check.spot_count.min
    click(dock, "Check the number")
    while dock.check.spot is not None:
        qtbot.waitUntil(lambda: dock.check.question.picture is not None)
        qtbot.keyClick(dock.check.question.view, "1")
    settle(dock)
    assert dock.check.summary.sentences[0] in report.read_text("utf-8")
    assert "outside the interval" in dock.status.text  # every answer was the background
    assert "puts the truth" in report.read_text("utf-8")
    choose(dock, settle, "wet/a.png")
    dock.review.exclude("dusk")
    settle(dock)
    assert "have not been checked" in report.read_text("utf-8")
    assert dock.check.summary is None and not report.with_name("check.csv").exists()


def test_a_pixel_size_outlives_the_choice_of_another_photo(
    painter, go_to_folder, viewer, photos, click, settle, table
):
    painter.workspace.set_pixel_size(painter.picker.source, (0.2, 0.2), "mm")
    dock = go_to_folder(painter)
    for _ in range(2):
        click(dock, "Run on folder")
        assert set(table("areas")["unit"]) == {"mm²"}
        painter.picker.layer.value = viewer.open(photos / "dry/b.png")[0]
        settle(painter)


def test_results_come_back_with_a_new_dock_among_any_layers(
    dock, viewer, open_widget, settle, click
):
    viewer.window.remove_dock_widget(dock.native)
    viewer.add_shapes([[(0, 0), (9, 9)]], shape_type="line")
    viewer.add_points([(1, 1)])
    viewer.add_vectors(np.ones((1, 2, 2)))
    again = open_widget(viewer, "Folder")
    settle(again)
    assert "Click a thumbnail" in again.status.text
    viewer.layers.remove(choose(again, settle, "dry/b.png"))
    assert choose(again, settle, "dry/a.png") in viewer.layers
    viewer.layers.clear()
    click(again, "Edit mask")
    assert again.status.is_problem


@pytest.mark.parametrize(
    ("name", "action", "expected"),
    [
        ("K-means", "Find clusters", lambda a, b: cs.KMeans().fit(a).predict(b)),
        ("RBF Borders", None, lambda a, b: cs.rbf_borders(b)),
    ],
)
def test_any_method_can_be_reviewed(
    viewer, open_widget, go_to_folder, photos, photo, click, settle, name, action, expected
):
    viewer.open(photos / "dry/a.png")
    widget = open_widget(viewer, name)
    if action:
        click(widget, action)
    dock = go_to_folder(widget)
    click(dock, "Run on folder")
    assert_array_equal(choose(dock, settle, "dry/b.png").data, expected(photo, photo[::-1]))
    click(dock, "Add strokes")
    assert "Only a painted model" in dock.status.text


def test_hand_edits_of_a_palette_mask_outlast_new_masks_and_reach_the_run(
    viewer, open_widget, go_to_folder, photos, click, settle
):
    viewer.open(photos / "dry/a.png")
    widget = open_widget(viewer, "K-means")
    click(widget, "Find clusters")
    widget.classes.swatches.clicked.emit(0)
    settle(widget)
    mask = viewer.layers["a K-means classes"]
    before = mask.data.copy()
    mask.data_setitem((np.arange(9), np.arange(9)), 3 - before[0, 0])
    edited = mask.data.copy()
    widget.workspace.read_layers()
    save_project(photos / "p.chromaseg", widget.project)
    viewer.layers.remove(mask)
    widget.workspace.open(load_project(photos / "p.chromaseg"))
    click(widget, "Find clusters")
    assert_array_equal(viewer.layers["a K-means classes"].data, edited)
    click(go_to_folder(widget), "Run on folder")
    assert_array_equal(cs.read_labels(photos / "chromaseg-results/dry/a.tif"), edited)
    assert (edited != before).any() and not any(i.is_edited for i in widget.project.images)


def test_after_reopening_every_photo_lies_in_the_typed_size(
    dock, painter, viewer, photos, photo, strokes, click, settle
):
    Image.fromarray(photo[:, :70]).save(photos / "wet/narrow.png")
    painter.workspace.set_pixel_size(painter.picker.source, (0.2, 0.2), "mm")
    unseen = dock.project.find_or_add("a.png", [photos / "wet/a.png"])
    dock.project.paint(unseen.id, Strokes.of(strokes))  # as Learn from the errors does
    painter.save_project(photos / "p.chromaseg")
    settle(painter)
    viewer.layers.clear()
    painter.open_project(photos / "p.chromaseg")
    settle(painter)
    assert [layer.name for layer in viewer.layers] == ["a", "a mask", "a strokes"]
    viewer.open(photos / "dry/b.png")
    click(dock, "Run on folder")
    choose(dock, settle, "wet/narrow.png")
    click(dock, "Add strokes")
    settle(painter)
    assert {(*layer.scale, str(layer.units[0])) for layer in viewer.layers} == {
        (0.2, 0.2, "millimeter")
    }
