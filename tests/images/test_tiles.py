import math
import pickle
from functools import partial

import dask.array as da
import numba
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter

from napari_chromaseg import InputError
from napari_chromaseg.errors import Cancelled
from napari_chromaseg.images.image import as_image
from napari_chromaseg.images.sampling import sample_pixels
from napari_chromaseg.images.tiles import Operation, TiledResult
from napari_chromaseg.progress import watching

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
DTYPES = ["?", "u1", "i1", "u2", ">u2", "i4", "u8", "f2", "f4", ">f8"]


@st.composite
def images(draw):
    """Pixels, their axes in any order, and chunks."""
    extra = draw(st.sets(st.sampled_from("TPZC"), max_size=3))
    axes = "".join(draw(st.permutations([*sorted(extra), "Y", "X"])))
    shape = [draw(st.integers(1, {"Y": 14, "X": 14, "Z": 6}.get(axis, 3))) for axis in axes]
    pixels = (
        np.random.default_rng(0).integers(100, size=shape).astype(draw(st.sampled_from(DTYPES)))
    )
    pixels.flags.writeable = False
    return pixels, axes, tuple(draw(st.integers(math.ceil(size / 3), size)) for size in shape)


def local_maxima(margin, block, tile):
    maxima = maximum_filter(block, [1, *(2 * width + 1 for width in margin)])
    block[...] = -1  # allowed, and must not reach the image
    return maxima[
        (slice(None), *(slice(m, m + n) for m, n in zip(margin, tile.shape, strict=True)))
    ]


def first_channel(block, _tile):
    return block[0] + 1


@seeded
@given(images(), st.tuples(*[st.integers(0, 4)] * 3), st.tuples(*[st.integers(4, 9)] * 3))
def test_every_route_equals_filtering_the_whole_image(case, margin, tile_shape):
    pixels, axes, chunks = case
    widths = dict(zip("ZYX", margin, strict=True))
    expected = maximum_filter(pixels.astype("f4"), [2 * widths.get(a, 0) + 1 for a in axes])
    for data in (pixels, da.from_array(pixels, chunks)):
        image = as_image(data, axes)
        operation = Operation(
            partial(local_maxima, margin), "f4", margin, tile_shape, image.channel_count, True
        )
        result = TiledResult(image, operation)
        streamed = np.zeros(result.shape)
        for index, values in result.stream():
            streamed[index] += values
        for found in (result.compute(), streamed, result.lazy().compute(scheduler="sync")):
            np.testing.assert_array_equal(found, expected)
            assert found.shape == expected.shape


@seeded
@given(images())
def test_labels_lose_the_channel_axis_and_planes_go_last(case):
    pixels, axes, chunks = case
    image = as_image(da.from_array(pixels, chunks), axes)
    stack = np.moveaxis(pixels, axes.index("C"), -1) if "C" in axes else pixels[..., None]
    labels = TiledResult(image, Operation(first_channel, np.uint8)).result()
    planes = TiledResult(image, Operation(lambda b, _: b, "f4", planes=stack.shape[-1])).result()
    np.testing.assert_array_equal(labels, stack[..., 0].astype(np.uint8) + 1, strict=True)
    np.testing.assert_array_equal(planes, stack.astype("f4"), strict=True)


@seeded
@given(images())
def test_samples_do_not_depend_on_chunks(case):
    pixels, axes, chunks = case
    lazy = sample_pixels(as_image(da.from_array(pixels, chunks), axes), 20, seed=3)
    np.testing.assert_array_equal(lazy, sample_pixels(as_image(pixels, axes), 20, seed=3))


def test_a_sample_covers_the_image_evenly():
    rows = np.broadcast_to(np.arange(3000)[:, None], (3000, 2500))
    counts = np.histogram(sample_pixels(as_image(rows), 10_000, seed=0), 10, (0, 3000))[0]
    np.testing.assert_allclose(counts, 1000, rtol=0.02)


class Counted:
    """Pixels that hold their row's number, and count how many are read."""

    dtype, ndim = np.dtype("u4"), 2

    def __init__(self, side):
        self.shape, self.reads = (side, side), []

    def __getitem__(self, index):
        part = np.broadcast_to(np.arange(self.shape[0], dtype="u4")[:, None], self.shape)[index]
        self.reads.append(part.size)
        return part


def test_a_huge_image_is_sampled_from_a_bounded_part_of_it():
    pixels = Counted(100_000)
    sample = sample_pixels(as_image(pixels), 10_000, seed=0)
    assert sum(pixels.reads) < 0.05 * math.prod(pixels.shape)
    np.testing.assert_allclose(np.histogram(sample, 4, (0, 100_000))[0], 2500, rtol=0.2)


def test_a_lazy_result_reads_only_what_is_asked_for():
    pixels = Counted(20_000)
    plain = TiledResult(as_image(pixels), Operation(first_channel, "u4")).lazy()
    assert sum(pixels.reads) == 0
    assert plain[7000, 9000].compute() == 7001
    assert sum(pixels.reads) <= 512**2


def test_tasks_can_go_to_another_process(tmp_path):
    pixels = np.arange(600 * 700, dtype="f4").reshape(600, 700)
    stored = zarr.create_array(tmp_path / "image.zarr", data=pixels, chunks=(100, 333))
    lazy = TiledResult(as_image(stored), Operation(first_channel, "f4")).lazy()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(lazy)), pixels + 1)


def test_missing_pixels_get_0_and_filters_see_their_neighbours_instead():
    pixels = np.full((20, 20), -5.0)
    pixels[4:9, 6:13], pixels[15, 15] = np.nan, np.inf
    operation = Operation(partial(local_maxima, (0, 2, 2)), "f4", (0, 2, 2), (1, 8, 8), 1, True)
    found = TiledResult(as_image(pixels), operation).compute()
    np.testing.assert_array_equal(found, np.where(np.isfinite(pixels), -5, 0))


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="too large"):
        TiledResult(as_image(Counted(200_000)), Operation(first_channel, np.uint8)).compute()


@pytest.mark.parametrize("threads", [1, 3])
def test_progress_is_reported_and_cancelling_stops_the_work(threads, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
    pixels, reports = Counted(100), []

    def watcher(*report):
        reports.append(report)
        if len(reports) == 3:
            raise Cancelled

    operation = Operation(first_channel, np.uint8, tile_shape=(1, 10, 10), stage="Adding")
    with watching(watcher), pytest.raises(Cancelled):
        TiledResult(as_image(pixels), operation).compute()
    assert reports == [("Adding", done, 100) for done in range(3)]
    assert len(pixels.reads) < 20
