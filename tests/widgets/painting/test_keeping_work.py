"""Whatever happens to layers, docks and windows, the work stays."""

import random
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import QFileDialog, QMessageBox

import napari_chromaseg as cs
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.project.files import load_project
from napari_chromaseg.project.project import Project
from napari_chromaseg.project.recovery import left_work, recovery_folder


@pytest.fixture
def widget(viewer, open_widget):
    return open_widget(viewer, "Pixel Classifier")


def strokes_in(path):
    return {i.paths[0].name: i.strokes.dense() for i in load_project(path).images if i.is_painted}


def test_closed_layers_take_nothing_out_and_only_remove_does(
    widget, viewer, photos, paint_photo, settle, tmp_path, monkeypatch
):
    layers = [paint_photo(widget, path) for path in photos]
    layers[0].paint((70, 100), 3)  # and deleted before any timer fires
    painted = layers[0].data.copy()
    for name in ("a strokes", "a"):
        viewer.layers.remove(name)
    widget.save_project(tmp_path / "p.chromaseg")
    settle(widget)
    assert_array_equal(strokes_in(tmp_path / "p.chromaseg")["a.png"], painted)
    assert cs.load(tmp_path / "p.chromaseg").classes == widget.model.classes == (1, 2, 3)

    widget.picker.layer.value = viewer.open(photos[0])[0]
    settle(widget)
    assert_array_equal(viewer.layers["a strokes"].data, painted)
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    widget.remove_image()
    widget.save_project(str(tmp_path / "p.chromaseg"))
    settle(widget)
    assert list(strokes_in(tmp_path / "p.chromaseg")) == ["b.png"]
    assert list(strokes_in(tmp_path / "p.backup.chromaseg")) == ["a.png", "b.png"]


@pytest.mark.parametrize("has_file", [True, False])
def test_strokes_never_land_on_an_image_that_only_looks_alike(
    widget, viewer, photos, scene, settle, answer, tmp_path, has_file
):
    def show(path):
        pixels = np.array(cs.read_image(path))
        return viewer.open(path)[0] if has_file else viewer.add_image(pixels, name="well")

    show(photos[0])
    widget.ready_to_paint().data = scene(shape=(96, 120))[1]
    widget.save_project(tmp_path / "a.chromaseg")
    settle(widget)
    viewer.layers.clear()
    other = show(photos[1])
    answer("")
    widget.open_project(tmp_path / "a.chromaseg")
    settle(widget)
    (image,) = [image for image in widget.project.images if image.is_painted]
    if not has_file:
        assert widget.workspace.source_for(image.id) is None
        show(photos[0])
        settle(widget)
    shown = widget.workspace.source_for(image.id).layer
    assert shown is not other and not shown.data[0].any()
    assert image.paths == ((photos[0].resolve(),) if has_file else ())


def test_saves_finish_though_the_dock_is_closed_at_once(
    work, viewer, held_training, settle, tmp_path, qtbot
):
    widget, project, training = work.widget, tmp_path / "p.chromaseg", held_training()
    work.strokes.paint((30, 75), 3)
    widget.save_project(project)
    widget.save_model(tmp_path / "m.chromaseg")
    widget.cancel()
    viewer.window.remove_dock_widget(widget.native)
    qtbot.waitUntil(project.exists)  # the strokes do not wait for the model
    assert_array_equal(load_project(project).images[0].strokes.dense(), work.strokes.data)
    training.release()
    settle(widget)
    assert cs.load(project).classes == cs.load(tmp_path / "m.chromaseg").classes == (1, 2, 3)
    assert not list(recovery_folder().glob("*.chromaseg"))


def test_closing_asks_the_user_but_never_a_script_and_the_work_is_offered_again(
    shown_viewer, make_napari_viewer, open_widget, photos, paint_photo, click, monkeypatch
):
    asked = []

    def cancel(_window, _title, question, *_):
        asked.append(question)
        return QMessageBox.StandardButton.Cancel

    monkeypatch.setattr(QMessageBox, "question", cancel)
    widget = open_widget(shown_viewer, "Pixel Classifier")
    strokes, window = paint_photo(widget, photos[0]), widget.native.window()
    assert not window.close() and window.isVisible() and len(asked) == 1
    assert not left_work()  # its own window is still looking after it
    shown_viewer.window.remove_dock_widget(widget.native)
    strokes.paint((70, 100), 3)
    shown_viewer.close()
    assert len(asked) == 1

    viewer = make_napari_viewer()
    widget = open_widget(viewer, "Pixel Classifier")
    assert "unsaved work" in widget.recovery_offer.text.value
    click(widget, "Restore")
    assert_array_equal(viewer.layers["a strokes"].data, strokes.data)
    assert widget.model.classes == (1, 2, 3) and widget.project.has_unsaved_work


def test_hand_edits_outlast_retraining_and_reach_the_project_and_the_areas(
    widget, viewer, photos, paint_photo, settle, tmp_path
):
    strokes, mask = paint_photo(widget, photos[0]), viewer.layers["a mask"]
    mask.paint((80, 10), 2)
    mask.paint((80, 60), 0)
    mask.paint((20, 10), 2)
    settle(widget)
    mask.undo()
    strokes.paint((70, 100), 3)
    settle(widget)
    assert [mask.data[place] for place in [(80, 10), (80, 60), (20, 10), (5, 100)]] == [2, 0, 1, 3]

    widget.save_project(tmp_path / "p.chromaseg")
    settle(widget)
    report = segment_files(load_project(tmp_path / "p.chromaseg"), photos[0], tmp_path / "out")
    assert not report.failed
    assert_array_equal(cs.read_labels(tmp_path / "out/a.tif"), mask.data)
    assert f",{(mask.data == 2).sum()}," in (tmp_path / "out/areas.csv").read_text("utf-8-sig")
    share = (mask.data == 2).sum() / np.count_nonzero(mask.data)
    assert widget.classes.list.item(1, 2).text() == f"{share:.1%}"

    viewer.layers.clear()
    widget.open_project(tmp_path / "p.chromaseg")
    settle(widget)
    assert_array_equal(viewer.layers["a mask"].data, mask.data)


def test_a_typed_pixel_size_reaches_the_scale_bar_the_next_photo_and_the_project(
    widget, viewer, photos, paint_photo, settle
):
    paint_photo(widget, photos[0])
    widget.picker.sizes["Y"].value = "0.2"
    widget.picker.unit.value = "mm"
    widget.picker.layer.value = viewer.open(photos[1])[0]
    settle(widget)
    assert [str(unit) for unit in viewer.layers.units] == ["millimeter"] * 2
    assert all(list(layer.scale) == [0.2, 0.2] for layer in viewer.layers)
    assert (widget.picker.source.spacing, widget.picker.source.unit) == ((0.2, 0.2), "mm")
    assert widget.project.typed_size == ((0.2, 0.2), "mm") and not widget.status.is_problem


def test_strokes_that_no_longer_fit_the_reading_wait_for_it(widget, viewer, scene, settle):
    viewer.add_image(np.moveaxis(scene()[0], -1, 0), name="stack")
    widget.ready_to_paint().data = scene()[1]
    widget.picker.axes.value = "ZYX"
    assert not widget.ready_to_paint().data.any()
    widget.picker.axes.value = "CYX"
    settle(widget)
    assert_array_equal(widget.ready_to_paint().data, scene()[1])
    assert widget.model.classes == (1, 2)


@pytest.mark.parametrize("seed", range(2))
def test_a_random_walk_keeps_every_stroke(widget, viewer, photos, click, settle, tmp_path, seed):
    rng, project, file = random.Random(seed), widget.project, tmp_path / "walk.chromaseg"
    truth = {path: np.zeros((96, 120), int) for path in photos}
    names = {1: "Background", 2: "Object"}
    widget.live.value = False

    def brush():
        path = rng.choice(photos)
        shown = path.stem in viewer.layers
        widget.picker.layer.value = viewer.layers[path.stem] if shown else viewer.open(path)[0]
        layer = widget.ready_to_paint()
        assert_array_equal(layer.data, truth[path])
        return path, layer

    def paint():
        path, layer = brush()
        layer.paint((rng.randrange(96), rng.randrange(120)), rng.choice([*names]))
        truth[path] = layer.data.copy()

    def undo():
        path, layer = brush()
        layer.undo()
        truth[path] = layer.data.copy()

    def add():
        brush()
        click(widget, "Add class", wait=False)
        names[widget.classes.list.selected] = f"Class {widget.classes.list.selected}"

    def rename():
        class_id = rng.choice([*names])
        names[class_id] = f"Name {rng.random()}"
        widget.classes.list.item(widget.classes.list.ids.index(class_id), 1).setText(
            names[class_id]
        )

    def remove():
        if len(names) > 2:
            brush()
            widget.classes.paint_with(class_id := rng.choice([*names]))
            click(widget, "Remove", wait=False)
            del names[class_id]
            for labels in truth.values():
                labels[labels == class_id] = 0

    def delete_layer():
        if viewer.layers:
            viewer.layers.remove(rng.choice(viewer.layers))

    def save():
        brush()
        widget.save_project(file)

    def reopen():
        save()
        viewer.layers.clear()
        widget.open_project(file)
        settle(widget)

    def kill():
        """All that is left is what was on disk a few seconds after the last change."""
        paint()
        settle(widget)
        widget.workspace.keeper.recovery.flush()
        shutil.copytree(recovery_folder(), disk := tmp_path / f"disk {rng.random()}")
        widget.workspace.keeper.recovery.leave()
        viewer.layers.clear()
        widget.workspace.open(Project())
        shutil.copytree(disk, recovery_folder(), dirs_exist_ok=True)
        widget.recovery_offer.refresh()
        click(widget, "Restore")

    steps = [*[paint] * 5, undo, add, add, rename, remove, delete_layer, delete_layer, save]
    steps += [undo, reopen, kill]
    for step in [paint, *rng.sample(steps, len(steps)), save]:
        step()
        if rng.random() < 0.5:
            settle(widget)
    settle(widget)
    saved = strokes_in(file)
    for path, labels in truth.items():
        assert_array_equal(saved.get(path.name, 0), labels)
    assert load_project(file).classes.names == project.classes.names == names


def test_layers_too_large_to_hold_densely_keep_strokes_and_edits(
    widget, viewer, scene, settle, monkeypatch
):
    monkeypatch.setattr("napari_chromaseg.widgets.layers.arrays._DENSE_UP_TO", 0)
    monkeypatch.setattr("napari_chromaseg.widgets.workspace.strokes_layers._READ_AT_ONCE", 0)
    viewer.add_image(scene(shape=(5, 64, 90))[0], name="film", axis_labels=("t", "y", "x"))
    strokes = widget.ready_to_paint()
    strokes.paint((2, 30, 15), 1)
    strokes.paint((2, 30, 45), 2)
    settle(widget)
    mask = viewer.layers["film mask"]
    assert not isinstance(mask.data, np.ndarray) and not isinstance(strokes.data, np.ndarray)
    before = mask.data[:]
    mask.paint((4, 50, 10), 2)
    edited = np.flatnonzero(mask.data[:] != before)
    strokes.paint((0, 30, 75), 3)
    settle(widget)
    assert (mask.data[4, 50, 10], mask.data[4, 30, 75]) == (2, 3)
    assert_array_equal(widget.strokes.image.edits.indices, edited)
    assert_array_equal(widget.strokes.image.strokes.dense(), strokes.data[:])


@pytest.mark.parametrize("is_undone", [True, False])
def test_a_removed_class_returns_to_closed_images_too(
    widget, viewer, photos, paint_photo, click, settle, tmp_path, is_undone
):
    closed = paint_photo(widget, photos[0]).data.copy()
    shown = paint_photo(widget, photos[1])
    for name in ("a strokes", "a"):
        viewer.layers.remove(name)
    widget.classes.paint_with(2)
    click(widget, "Remove")
    widget.save_project(tmp_path / "p.chromaseg")
    settle(widget)
    assert 2 in closed and 2 not in strokes_in(tmp_path / "p.chromaseg")["a.png"]
    if is_undone:
        shown.undo()
        settle(widget)
    else:
        widget.open_project(tmp_path / "p.chromaseg")
        settle(widget)
        click(widget, "Restore class")
    widget.save_project(tmp_path / "p.chromaseg")
    settle(widget)
    assert_array_equal(strokes_in(tmp_path / "p.chromaseg")["a.png"], closed)


@pytest.mark.parametrize("choice", ["Save", "Discard"])
def test_the_answer_on_closing_holds_only_once_the_window_has_closed(
    shown_viewer, open_widget, photos, paint_photo, monkeypatch, tmp_path, choice
):
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton[choice])
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "p"), ""))
    widget = open_widget(shown_viewer, "Pixel Classifier")
    painted, window = paint_photo(widget, photos[0]).data.copy(), widget.native.window()
    click_on_cross = QCloseEvent()
    click_on_cross.spontaneous = lambda: True  # napari then asks too, and may be told to stay
    widget.workspace.keeper.eventFilter(window, click_on_cross)
    assert len(list(recovery_folder().glob("*.chromaseg"))) == (choice == "Discard")
    window.hide()
    assert not list(recovery_folder().glob("*.chromaseg"))
    if choice == "Save":
        assert_array_equal(strokes_in(tmp_path / "p.chromaseg")["a.png"], painted)
