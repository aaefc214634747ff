import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.defaults import MAX_ARCHIVE_BYTES
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.project.files import load_project, save_project
from napari_chromaseg.project.image import ProjectImage
from napari_chromaseg.project.project import Project
from napari_chromaseg.storage.archive import read_archive, write_archive

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def saved(tmp_path, model):
    model.save(tmp_path / "model.chromaseg")
    return tmp_path / "model.chromaseg"


def replace_member(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member, data in (members | {name: content}).items():
            archive.writestr(member, data)


@pytest.mark.parametrize("method", ["KMeans", "Larfsom", "PixelClassifier", "Hybrid"])
def test_every_model_comes_back(tmp_path, photo, strokes, method):
    model = getattr(cs, method)()
    model.fit(photo) if method in ("KMeans", "Larfsom") else model.fit(photo, strokes)
    model.save(tmp_path / "модель 1.chromaseg")
    loaded = cs.load(tmp_path / "модель 1.chromaseg")
    assert type(loaded) is type(model)
    assert loaded.class_names == model.class_names
    assert_array_equal(loaded.predict(photo), model.predict(photo))


@pytest.mark.parametrize("name", ["classifier", "hybrid", "project"])
def test_files_of_the_first_release_give_the_same_masks(name):
    model = cs.load(FIXTURES / f"{name}.chromaseg")
    mask = model.predict(cs.read_image(FIXTURES / "image.png"))
    assert_array_equal(mask, cs.read_labels(FIXTURES / f"{name}_mask.png"))
    assert model.class_names == {1: "Soil", 2: "Plant"}


def test_a_project_of_the_first_release_has_its_strokes_and_image():
    (image,) = load_project(FIXTURES / "project.chromaseg").images
    assert image.paths == ((FIXTURES / "image.png").resolve(),)
    assert_array_equal(image.strokes.dense(), cs.read_labels(FIXTURES / "strokes.png"))


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    arrays(
        np.uint16, array_shapes(min_dims=2, max_dims=4), elements=st.sampled_from([0, 2, 7, 300])
    )
)
def test_any_strokes_come_back(tmp_path, labels):
    save_project(tmp_path / "a", Project(None, [ProjectImage("a", strokes=Strokes.of(labels))]))
    assert_array_equal(load_project(tmp_path / "a").images[0].strokes.dense(), labels)


def test_models_and_projects_open_as_each_other(tmp_path, saved, model, refusal):
    assert load_project(saved).classes.names == model.class_names
    save_project(tmp_path / "untrained.chromaseg", Project(None))
    assert "no trained model" in refusal(cs.load, tmp_path / "untrained.chromaseg")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shape": [10**9, 10**9]}, "claim a shape"),
        ({"shape": [2, 2]}, "outside their image"),
        ({"lengths": np.array([2**40])}, "painted pixels"),
    ],
)
def test_impossible_strokes_are_refused(tmp_path, strokes, refusal, change, cause):
    path = tmp_path / "a.chromaseg"
    save_project(path, Project(None, [ProjectImage("a", strokes=Strokes.of(strokes))]))
    state = read_archive(path)
    state["project"]["images"][0]["strokes"] |= change
    write_archive(path, state)
    assert cause in refusal(load_project, path)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (json.dumps({"format_version": 99, "model": {"$array": "new"}}), "newer version"),
        (json.dumps({"format_version": 1, "model": {"kind": "os.system"}}), "unknown kind"),
        (json.dumps({"format_version": 1, "model": {"kind": "kmeans"}}), "is missing"),
        ("[]", "damaged"),
        pytest.param("[" * 100_000, "damaged", id="nested"),
    ],
)
def test_a_wrong_document_is_refused(saved, refusal, document, cause):
    replace_member(saved, "chromaseg.json", document)
    assert cause in refusal(cs.load, saved)


def test_damaged_and_foreign_files_are_refused(tmp_path, saved, refusal):
    content = saved.read_bytes()
    saved.write_bytes(content[: len(content) // 2])
    assert "cut short" in refusal(cs.load, saved)
    saved.write_bytes(content[:90] + bytes(8) + content[98:])
    assert "damaged" in refusal(cs.load, saved)
    saved.write_bytes(pickle.dumps({}))
    assert "not a Chromaseg model" in refusal(cs.load, saved)
    assert "no such file" in refusal(cs.load, tmp_path / "absent.chromaseg")


def test_opening_never_runs_code(tmp_path, saved, refusal):
    class LeavesTrace:
        def __reduce__(self):
            return Path.touch, (tmp_path / "trace",)

    np.save(content := io.BytesIO(), np.array([LeavesTrace()]), allow_pickle=True)
    replace_member(saved, "arrays/0.npy", content.getvalue())
    assert "other than numbers" in refusal(cs.load, saved)
    assert not (tmp_path / "trace").exists()


def test_absurd_sizes_are_refused_before_they_are_unpacked(saved, refusal):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    replace_member(saved, "arrays/0.npy", content.getvalue())
    assert "claims a size" in refusal(cs.load, saved)
    replace_member(saved, "arrays/0.npy", bytes(MAX_ARCHIVE_BYTES))
    assert "too large" in refusal(cs.load, saved)
