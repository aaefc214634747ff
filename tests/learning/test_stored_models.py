import numpy as np
import pytest

import napari_chromaseg as cs
from napari_chromaseg.defaults import MAX_SEED
from napari_chromaseg.learning.settings import ModelSettings
from napari_chromaseg.storage.archive import read_archive, write_archive


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("signature", {"channels": [0, 1, 7]}, "damaged"),
        ("filters", {"version": 99}, "newer version"),
        ("filters", {"margin": [0, 8, 8]}, "do not match their description"),
        ("filters", {"scales": np.full((5, 3), np.nan)}, "scales"),
        ("intensity", {"power": -1}, "intensity range"),
        ("routing", {"reach": np.zeros(99)}, "damaged"),
        (None, {"routing": None}, "clusters are missing"),
        (None, {"hidden_weights": np.zeros((3, 3))}, "weights do not fit"),
    ],
)
def test_a_damaged_model_is_refused_on_opening(
    tmp_path, photo, strokes, refusal, part, change, cause
):
    cs.Hybrid().fit(photo, strokes).save(path := tmp_path / "a.chromaseg")
    document = read_archive(path)
    document["model"].get(part, document["model"]).update(change)
    write_archive(path, document)
    assert cause in refusal(cs.load, path)


def test_settings_make_a_model_and_come_back_from_its_file(tmp_path, photo, strokes):
    settings = ModelSettings("hybrid", published=True, seed=MAX_SEED, clusters=5)
    settings.new_model().fit(photo, strokes).save(tmp_path / "a.chromaseg")
    loaded = cs.load(tmp_path / "a.chromaseg")
    assert isinstance(loaded, cs.Hybrid)
    assert loaded.settings == settings


@pytest.mark.parametrize(
    "settings",
    [{"features": "vgg"}, {"features": "deep", "published": True}, {"seed": MAX_SEED + 1}],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(cs.InputError):
        ModelSettings(**settings)


def test_settings_that_are_assigned_reach_the_next_fit(photo, strokes):
    model = cs.Hybrid()
    model.seed, model.n_clusters = 3, 5
    expected = cs.Hybrid(5, 3).fit(photo, strokes).predict_proba(photo)
    assert np.array_equal(model.fit(photo, strokes).predict_proba(photo), expected)
    with pytest.raises(cs.InputError, match="seed"):
        model.seed = -1
