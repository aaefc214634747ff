import numpy as np
import pytest
from napari.components import ViewerModel
from npe2 import PluginManager
from skimage.draw import disk

import napari_chromaseg as cs


@pytest.fixture
def photo():
    """Noisy brown soil with one green plant, away from every line of symmetry."""
    image = np.random.default_rng(0).normal((120, 90, 60), 8, (60, 90, 3))
    image[8:28, 10:40] += (-60, 70, 0)
    return image.clip(0, 255).astype(np.uint8)


@pytest.fixture
def strokes():
    labels = np.zeros((60, 90), np.uint8)
    labels[40:44, 5:80] = labels[5:50, 60:63] = 1
    labels[12:24, 15:35] = 2
    return labels


@pytest.fixture
def model(photo):
    return cs.KMeans(2).fit(photo)


@pytest.fixture
def streamed(monkeypatch):
    """Make small files take the route of those that are larger than memory."""
    monkeypatch.setattr("napari_chromaseg.io.chunked._READ_WHOLE_UP_TO", 0)
    monkeypatch.setattr("napari_chromaseg.io.writing._HELD_WHOLE_UP_TO", 0)


@pytest.fixture
def open_in_napari():
    """The layer that napari's own reader makes of a file."""
    PluginManager.instance().discover()
    return lambda path: ViewerModel().open(path, plugin="napari")[0]


@pytest.fixture
def refusal():
    """Check that reading a file fails in one line that names it, and return that line."""

    def check(read, path):
        with pytest.raises(cs.InputError) as caught:
            read(path)
        message = str(caught.value)
        assert message.count(str(path)) == 1
        assert "\n" not in message
        return message.replace(str(path), "")

    return check


@pytest.fixture
def discs():
    """Twelve separate discs of different sizes, numbered 1 to 12 on 0."""
    labels = np.zeros((96, 128), np.int32)
    for number, place in enumerate(np.ndindex(3, 4), 1):
        labels[disk(np.add(place, 0.5) * 32, 6 + number % 5)] = number
    return labels


@pytest.fixture
def three_classes(discs):
    """Background 1, with six discs of class 2 and six of class 3."""
    return np.where(discs == 0, 1, 2 + discs % 2).astype(np.uint8)


@pytest.fixture(autouse=True)
def own_data_folder(monkeypatch, tmp_path_factory):
    """Keep recovery files out of the real user's folder, also those of subprocesses."""
    folder = tmp_path_factory.mktemp("user-data")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    monkeypatch.setenv("CHROMASEG_DATA", str(folder))
    return folder
