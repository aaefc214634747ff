import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def photo():
    image = data.astronaut()[::4, ::3].copy()
    image.flags.writeable = False
    return image


@pytest.fixture(
    params=["uint16", "12 bits", "big-endian", "int32", "float32", "float64", "opaque RGBA"]
)
def stored_otherwise(request, photo):
    """The photo as other programs would store it."""
    wide = photo.astype(np.uint16)
    return {
        "uint16": wide * 257,
        "12 bits": wide * 16,
        "big-endian": (wide * 257).astype(">u2"),
        "int32": photo.astype(np.int32),
        "float32": photo.astype(np.float32) / 255,
        "float64": photo / 255,
        "opaque RGBA": np.dstack([photo, np.full_like(photo[..., 0], 255)]),
    }[request.param]
