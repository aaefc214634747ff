import numpy as np
import pandas as pd
import pytest
from PIL import Image

import napari_chromaseg as cs
from napari_chromaseg.learning.strokes import Strokes
from napari_chromaseg.project.classes import Classes
from napari_chromaseg.project.project import Project


@pytest.fixture
def images(tmp_path, photo):
    folder = tmp_path / "мои images"
    folder.mkdir()
    for shift, name in enumerate(["a.bmp", "b.png", "c.TIF"]):
        Image.fromarray(np.roll(photo, 9 * shift, axis=1)).save(folder / name)
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def table(out):
    return lambda name, folder=out: pd.read_csv(folder / f"{name}.csv", keep_default_na=False)


@pytest.fixture
def classifier(photo, strokes):
    return cs.PixelClassifier().fit(photo, strokes, class_names={1: "Soil", 2: "Plant"})


@pytest.fixture
def project(classifier, images, strokes):
    """Painted on a.bmp."""
    project = Project(classes=Classes(classifier.class_names))
    painted = project.find_or_add("a", [images / "a.bmp"])
    project.update(painted.id, strokes=Strokes.of(strokes))
    project.set_model(classifier)
    return project
