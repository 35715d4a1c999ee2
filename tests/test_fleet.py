import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from notebook_memory import Drive
from tests.support import coffee, eventually, files, put, run


@pytest.fixture
def twins(drive, tmp_path, clock):
    """Two equal drives, the second already consolidated one notebook after the other."""
    put(drive, "drive.yaml", "consolidation: {digest: false}")
    for number in range(24):
        coffee(drive, f"owner{number:02}")
    put(drive, "broken/.notebook/notebook.yaml", "format: [")
    serial = Drive(shutil.copytree(drive.path, tmp_path / "serial"), clock=clock)
    assert list(serial.consolidate().failed) == ["broken"]
    return drive, serial


def test_local_cores_give_the_serial_result_and_a_broken_notebook_stops_no_other(twins):
    done = run("consolidate", "--jobs", 2, drive=twins[0], check=False)
    assert (done.returncode, "broken/ failed" in done.stderr, files(twins[0])) == (1, True, files(twins[1]))


def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_result(twins):
    drive, serial = twins
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(drive.consolidate, scheduler=cluster.scheduler_address)
        eventually(lambda: list(drive.path.glob("*/topics")), 90)
        assert not running.done()
        os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
        assert list(running.result(120).failed) == ["broken"]
        assert drive.sync(scheduler=cluster.scheduler_address).notebooks == 24
    assert files(drive) == files(serial)
