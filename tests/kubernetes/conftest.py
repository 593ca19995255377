"""Boots one guest, and starts Kubernetes in it."""

import shutil
import tempfile
from pathlib import Path

import pytest
from cluster import PATIENCE_S, Cluster, pack
from vm.conftest import image  # noqa: F401
from vm.guest import Guest


@pytest.fixture(scope="session")
def cluster(image, tmp_path_factory):  # noqa: F811
    shared = tmp_path_factory.mktemp("cluster")
    with tempfile.TemporaryDirectory(prefix="pcd-test-") as scratch:  # short enough for a socket
        pack(shared, Path(scratch))
    guest = Guest(image, shared, "", PATIENCE_S)
    try:
        cluster = Cluster(guest)
        cluster.start()
        yield cluster
    finally:
        guest.stop()
        shutil.rmtree(shared / "bin")
