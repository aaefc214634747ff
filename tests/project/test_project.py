"""The project object, its files and its recovery, with no window."""

import pkgutil
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal
from PIL import Image

import napari_chromaseg as cs
import napari_chromaseg.project as project_package
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.measurement.regions import Region, Regions
from napari_chromaseg.project.classes import Classes
from napari_chromaseg.project.edits import Edits
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.image import ProjectImage
from napari_chromaseg.project.marks import marks_of
from napari_chromaseg.project.project import Project
from napari_chromaseg.project.recovery import left_work
from napari_chromaseg.project.regions import SavedRegions
from napari_chromaseg.project.training import current_model
from napari_chromaseg.storage.archive import read_archive, write_archive

VERSION_1 = Path(__file__).parents[1] / "fixtures/version1"


@dataclass(frozen=True)
class Sheet:
    key: ClassVar[str] = "sheet"
    file: Path | None = None

    def state(self):
        return {"file": self.file}


def test_all_work_reopens_after_its_folder_moved(tmp_path, strokes):
    def project(folder):
        files = (folder / "images/red.tif", folder / "images/green.tif")
        edits = Edits.between(strokes, np.roll(strokes, 1, axis=0))
        image = ProjectImage("a", files, "B/2", strokes=Strokes.of(strokes), edits=edits, id="a")
        made = Project(None, [image], Classes({1: "Soil", 300: "=Plant"}, {1: "#ff0000"}, {2: "x"}))
        made.update("a", spacing=(0.5, 0.5), unit="µm", chosen=frozenset({"spacing"}))
        made.put(Sheet(folder / "sheet.csv"))
        return made

    save_project(tmp_path / "before/work/a.chromaseg", project(tmp_path / "before"))
    shutil.move(tmp_path / "before", tmp_path / "after")
    moved = tmp_path / "after/work/a.chromaseg"
    save_project(moved, load_project(moved))  # by a version that does not know the part
    reopened, expected = load_project(moved), project(tmp_path.resolve() / "after")
    assert (reopened.images, reopened.classes) == (expected.images, expected.classes)
    assert reopened.unknown_parts == expected.part_states()
    assert reopened.typed_size == ((0.5, 0.5), "µm")


def test_damage_to_any_part_is_refused_on_opening_and_the_backup_is_named(tmp_path, refusal):
    project, path = Project(), tmp_path / "a.chromaseg"
    project.put(SavedRegions(Regions((Region("pot", shapely.box(0, 0, 5, 5)),))))
    for _ in range(2):
        save_project(path, project)
    state = read_archive(path)
    state["project"]["parts"]["regions"]["shared"][0]["outline"] = "POLY"
    write_archive(path, state)
    message = refusal(load_project, path)
    assert "damaged" in message and "a.backup.chromaseg" in message
    kept = load_project(tmp_path / "a.backup.chromaseg")
    assert kept.get(SavedRegions) == project.get(SavedRegions)


def test_outlines_do_not_count_towards_the_limit_on_json(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_chromaseg.storage.archive.MAX_DOCUMENT_BYTES", 10_000)
    tissue = Region("tissue", shapely.Point(50, 50).buffer(40, quad_segs=1000))
    save_project(
        tmp_path / "a.chromaseg", project := Project(parts=[SavedRegions(Regions((tissue,)))])
    )
    assert load_project(tmp_path / "a.chromaseg").get(SavedRegions) == project.get(SavedRegions)


def test_every_kind_of_part_is_read_back(tmp_path):
    modules = pkgutil.iter_modules(project_package.__path__, f"{project_package.__name__}.")
    members = (kind for module in modules for kind in vars(import_module(module.name)).values())
    kinds = {kind for kind in members if isinstance(kind, type) and hasattr(kind, "key")}
    assert SavedRegions in kinds
    save_project(tmp_path / "a.chromaseg", Project(parts=[kind() for kind in kinds]))
    assert not load_project(tmp_path / "a.chromaseg").unknown_parts


def test_a_project_of_format_1_opens_whole_and_saves_as_the_same(tmp_path):
    project = load_project(VERSION_1 / "two_images.chromaseg")
    save_project(tmp_path / "again.chromaseg", project)
    for opened in (project, load_project(tmp_path / "again.chromaseg")):
        for name in "ab":
            strokes = marks_of(opened.find([VERSION_1 / f"{name}.png"]), (128, 160)).strokes
            assert_array_equal(strokes.dense(), cs.read_labels(VERSION_1 / f"{name}_strokes.png"))
        assert opened.classes == Classes({1: "Soil", 2: "Blätter"}, {1: "#782506", 2: "#5bd5f8"})
        assert current_model(opened) is opened.model


def test_a_model_that_is_older_than_the_strokes_is_trained_again(tmp_path):
    project = load_project(VERSION_1 / "two_images.chromaseg")
    project.paint(project.images[0].id, Strokes((128, 160), np.arange(20), np.full(20, 3, "u1")))
    save_project(tmp_path / "a.chromaseg", project)
    assert current_model(load_project(tmp_path / "a.chromaseg")).classes == (1, 2, 3)


def test_a_model_replaces_a_model_but_never_a_project(tmp_path, refusal):
    path = Path(shutil.copy(VERSION_1 / "two_images.chromaseg", tmp_path))
    model = cs.load(path)
    assert "is a project" in refusal(model.save, path)
    assert len(load_project(path).images) == 2
    for _ in range(2):
        model.save(tmp_path / "model.chromaseg")


def test_edits_on_pieces_equal_edits_on_the_whole():
    mask, edited = np.random.default_rng(0).integers(0, 3, (2, 4, 20, 30), np.uint8)
    edits, pieces = Edits.between(mask, edited), np.zeros_like(mask)
    for z, y, x in np.ndindex(2, 3, 4):
        index = np.s_[2 * z : 2 * z + 2, 7 * y : 7 * y + 7, 8 * x : 8 * x + 8]
        pieces[index] = edits.applied(mask[index], index)
    assert_array_equal(pieces, edited)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1)])
def test_work_on_a_photo_as_napari_shows_it_is_turned_upright(
    tmp_path, photo, strokes, orientation, turns
):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(photo).save(tmp_path / "a.jpg", exif=exif)
    view = {"layers": [{"origin": {"reader": "napari"}}]}
    image = ProjectImage("a", (tmp_path / "a.jpg",), strokes=Strokes.of(strokes), view=view)
    upright = np.rot90(strokes, turns)
    assert_array_equal(marks_of(image, upright.shape).strokes.dense(), upright)
    assert marks_of(replace(image, is_learnt_from=False), upright.shape).strokes is None


def test_work_is_offered_once_its_process_has_been_killed():
    script = """
import time, numpy
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.project.image import ProjectImage
from napari_chromaseg.project.project import Project
from napari_chromaseg.project.recovery import Recovery, recovery_folder

project = Project()
recovery = Recovery(project)
project.add(ProjectImage("well", strokes=Strokes.of(numpy.eye(5))))
while not list(recovery_folder().glob("*.chromaseg")):
    time.sleep(0.05)
print(flush=True)
time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        offered_while_running = left_work()
        process.kill()
    (work,) = left_work()
    assert not offered_while_running and work.title == "well"
    assert_array_equal(work.load().images[0].strokes.dense(), np.eye(5))
    work.discard()
    assert not left_work()
