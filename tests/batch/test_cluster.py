import subprocess
import sys

import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import napari_chromaseg as cs
from napari_chromaseg.batch.run import segment_files
from napari_chromaseg.io.writing import save_image
from napari_chromaseg.progress import watching


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        yield cluster


@pytest.mark.parametrize("name", ["a.png", "a.zarr", "a.tif"])
def test_a_cluster_gives_the_same_mask(
    cluster, classifier, photo, tmp_path, monkeypatch, streamed, name
):
    field = np.tile(photo, (10, 12, 1))
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere
    tifffile.imwrite(name, field) if name == "a.tif" else save_image(name, field, "YXC")
    assert not segment_files(classifier, name, "out", scheduler=cluster.scheduler_address).failed
    assert_array_equal(cs.read_labels("out/a.tif"), classifier.predict(field))


def test_the_command_runs_on_a_cluster(cluster, photo, strokes, tmp_path):
    field, model = np.tile(photo, (10, 12, 1)), cs.Hybrid().fit(photo, strokes)
    model.save(tmp_path / "model")
    save_image(tmp_path / "a.zarr", field, "YXC")
    arguments = f"segment model a.zarr -o mask.zarr --scheduler {cluster.scheduler_address}"
    tasks_before = cluster.scheduler.n_tasks
    subprocess.run(
        [sys.executable, "-m", "napari_chromaseg", *arguments.split()], cwd=tmp_path, check=True
    )
    assert cluster.scheduler.n_tasks > tasks_before
    assert_array_equal(cs.read_labels(tmp_path / "mask.zarr"), model.predict(field))


def test_a_worker_killed_mid_run_changes_nothing(cluster, classifier, photo, tmp_path, streamed):
    field = np.tile(photo, (50, 35, 1))
    tifffile.imwrite(tmp_path / "a.tif", field, tile=(256, 256))
    killed = []

    def kill_a_worker(stage, done, total):
        if stage.startswith("Segmenting") and done == 2 and not killed:
            worker = next(iter(cluster.workers.values()))
            killed.append(worker.worker_address)
            worker.process.process._process.kill()

    with watching(kill_a_worker):
        result = segment_files(
            classifier, tmp_path / "a.tif", tmp_path / "out", scheduler=cluster.scheduler_address
        )
    assert not result.failed
    assert_array_equal(cs.read_labels(tmp_path / "out" / "a.tif"), classifier.predict(field))
    with Client(cluster, set_as_default=False) as client:
        assert len(killed) == 1
        assert killed[0] not in client.nthreads()
