import numpy as np
import pytest
from skimage.draw import disk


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
