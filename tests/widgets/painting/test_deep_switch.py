from importlib.util import find_spec

import numpy as np
import pytest

import napari_chromaseg as cs


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_the_switch_gives_the_mask_of_deep_features(work, settle, expected):
    reference = cs.PixelClassifier(features="deep")
    mask = expected(work.image.data, work.strokes.data, reference)
    work.widget.deep.value = True
    settle(work.widget)
    assert np.array_equal(work.mask.data, mask)
    assert np.array_equal(
        work.widget.model.predict_proba(work.image.data), reference.predict_proba(work.image.data)
    )
