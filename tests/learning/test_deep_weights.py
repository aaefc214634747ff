"""Where the pretrained weights come from, and what is said when they cannot be had."""

import hashlib
import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import napari_chromaseg as cs
from napari_chromaseg.errors import Cancelled
from napari_chromaseg.learning.deep import backbone, weights
from napari_chromaseg.progress import watching
from napari_chromaseg.storage.archive import read_archive, write_archive

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")


@pytest.fixture(scope="module")
def downloaded():
    return [weights.locate(each) for each in weights.ALL_WEIGHTS]


@pytest.fixture
def first_use(monkeypatch, tmp_path, downloaded):
    """A computer that has never used deep features."""
    monkeypatch.setattr(backbone, "_loaded", backbone.Backbone)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(weights, "_own_folder", lambda: tmp_path / "installed")
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)


@pytest.fixture
def offline(monkeypatch, first_use):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.fixture
def folder(tmp_path, downloaded):
    (tmp_path / "stick" / "more").mkdir(parents=True)
    for path, name in zip(downloaded, ["model", "more/model (1)"], strict=True):
        shutil.copyfile(path, tmp_path / "stick" / f"{name}.safetensors")
    return tmp_path / "stick"


@pytest.fixture
def saved(photo, strokes, tmp_path):
    model = cs.Hybrid(features="deep").fit(photo, strokes)
    model.save(tmp_path / "deep.chromaseg")
    return model, tmp_path / "deep.chromaseg"


def test_a_saved_model_names_the_weights_and_gives_the_same(saved, photo, downloaded):
    model, path = saved
    named = read_archive(path)["model"]["deep"]["pretrained"]
    checksums = [hashlib.sha256(file.read_bytes()).hexdigest() for file in downloaded]
    assert [entry["sha256"] for entry in named] == checksums
    assert path.stat().st_size < 100_000
    assert np.array_equal(cs.load(path).predict_proba(photo), model.predict_proba(photo))


def test_a_model_made_with_other_weights_is_refused(saved, refusal):
    state = read_archive(saved[1])
    state["model"]["deep"]["pretrained"][1]["sha256"] = "0" * 64
    write_archive(saved[1], state)
    assert "other pretrained weights" in refusal(cs.load, saved[1])


def test_without_the_extra_filters_work_and_models_open(
    saved, offline, monkeypatch, photo, strokes
):
    monkeypatch.setitem(sys.modules, "timm", None)
    loaded = cs.load(saved[1])
    for attempt in (loaded.predict, lambda i: cs.PixelClassifier(features="deep").fit(i, strokes)):
        with pytest.raises(cs.InputError, match=r'timm.*pip install "napari-chromaseg\[deep\]"'):
            attempt(photo)
    assert cs.PixelClassifier().fit(photo, strokes).predict(photo)[18, 25] == 2


def test_without_a_network_the_message_says_what_to_fetch_and_where_to_put_it(
    offline, photo, strokes, tmp_path
):
    with pytest.raises(cs.InputError) as caught:
        cs.PixelClassifier(features="deep").fit(photo, strokes)
    for part in (weights.CONVNEXT.address, weights.DINO.address, str(tmp_path / "installed")):
        assert part in str(caught.value)


def test_a_named_folder_needs_no_network(offline, folder, monkeypatch):
    monkeypatch.setenv("CHROMASEG_WEIGHTS", str(folder))
    assert backbone.backbone().grids(np.zeros((3, 32, 48), np.float32))[0].shape == (8, 12, 40)


def test_installed_weights_outlast_their_folder(offline, folder):
    cs.install_weights(folder)
    shutil.rmtree(folder)
    assert all(each.is_in(weights.locate(each)) for each in weights.ALL_WEIGHTS)


def test_a_damaged_file_is_never_used(offline, folder):
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(10**6)
        file.write(b"damage")
    with pytest.raises(cs.InputError, match=r"no intact copy.*convnext_atto"):
        cs.install_weights(folder)


def test_the_download_reports_progress_can_be_cancelled_and_happens_once(first_use, monkeypatch):
    def cancel(*_):
        raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        weights.locate(weights.CONVNEXT)
    reports = []
    with watching(lambda *report: reports.append(report)):
        path = weights.locate(weights.CONVNEXT)
    assert reports[0][0].startswith("Downloading")
    assert reports[-1][1:] == (path.stat().st_size,) * 2
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert weights.locate(weights.CONVNEXT) == path
