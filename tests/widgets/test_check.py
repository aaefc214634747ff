import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtCore import Qt

from napari_chromaseg.project.answers import Answers
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.widgets.layers.outputs import output_of
from napari_chromaseg.widgets.layers.placement import Placement


@pytest.fixture
def truth(discs):
    return 1 + (discs > 0).astype(np.uint8)


@pytest.fixture
def checking(viewer, open_widget, click, truth):
    image = viewer.add_image(np.random.default_rng(0).normal(100.0 * truth, 5), name="cells")
    names = {"class_names": {1: "Background", 2: "Cell"}}
    output_of(image, "other").show(
        viewer, Labels, np.roll(truth, 3, 1), "cells mask", Placement.of(image), metadata=names
    )
    widget = open_widget(viewer, "Evaluation")
    widget.tabs.setCurrentIndex(1)
    widget.check.panel.spot_count.value = 60
    click(widget, "Check the number")
    return widget


@pytest.fixture
def press(qtbot):
    def press(panel, key):
        qtbot.waitUntil(lambda: panel.question.picture is not None)
        qtbot.keyClick(panel.question.view, key)

    return press


def answer(press, panel, truth, count):
    for _ in range(count):
        press(panel, str(truth[panel.spot.position]))


def test_keys_lead_to_the_corrected_share(checking, press, settle, truth):
    panel = checking.check.panel
    first = panel.spot
    press(panel, Qt.Key.Key_Space)
    assert panel.check.answers == {first: None}
    press(panel, Qt.Key.Key_Left)
    assert (panel.spot, panel.check.answers) == (first, {})
    answer(press, panel, truth, 60)
    settle(checking)
    row = panel.table.frame.loc["Cell"]
    assert row["share_low"] < np.mean(truth == 2) < row["share_high"]
    assert panel.sentences.value.startswith(f"Cell covers {100 * row['share']:.3g}%")
    assert "more would halve" in panel.advice.value


def test_the_picture_shows_the_image_at_the_spot(checking, press, truth):
    panel = checking.check.panel
    for _ in range(20):
        press(panel, Qt.Key.Key_Plus)
        shown = panel.question.view.pixmap().toImage()
        grey = shown.pixelColor(shown.width() // 2, shown.height() // 2).red()
        assert (grey > 127) == (truth[panel.spot.position] == 2)
        press(panel, "1")


def test_answers_are_saved_and_resumed_for_the_same_mask_only(
    checking, viewer, press, click, tmp_path, truth
):
    panel = checking.check.panel
    answer(press, panel, truth, 10)
    click(checking, "Stop and show the result")
    assert "at least 30 answers" in checking.status.text
    answers, spot = dict(panel.check.answers), panel.spot
    save_project(tmp_path / "p.chromaseg", checking.project)
    checking.project.put(load_project(tmp_path / "p.chromaseg").get(Answers))
    panel.outdate()
    click(checking, "Check the number")
    assert (panel.check.answers, panel.spot) == (answers, spot)
    viewer.layers["cells mask"].paint((2, 2), 2)
    assert panel.check is None
    click(checking, "Check the number")
    assert (panel.check.answers, panel.check.seed) == ({}, 1)


def test_errors_become_strokes_and_the_check_starts_afresh(
    checking, viewer, press, click, settle, truth
):
    panel = checking.check.panel
    answer(press, panel, truth, 60)
    settle(checking)
    errors = panel.check.errors
    click(checking, "Learn from the errors")
    painted = viewer.layers["cells strokes"].data
    assert errors
    assert all(painted[spot.position] == class_id for spot, class_id in errors)
    assert panel.check is None
    assert checking.project.get(Answers).checks[0].is_closed


def test_another_plugins_numbered_objects_are_one_class(viewer, open_widget, click, discs):
    viewer.add_image(np.random.default_rng(0).normal(100.0 * (discs > 0), 5))
    viewer.add_labels(discs)
    widget = open_widget(viewer, "Evaluation")
    widget.tabs.setCurrentIndex(1)
    click(widget, "Check the number")
    shares = widget.check.panel.check.classes.set_index("name")["mask_share"]
    assert shares["Object"] == pytest.approx(np.mean(discs > 0))
