"""Faults, boundaries and old kernels are tested on the fixtures of the end-to-end tests."""

import subprocess
from pathlib import Path

import pytest
from integration.conftest import *  # noqa: F403
from interposer import Interposer

pytest.register_assert_rewrite("health")


@pytest.fixture
def interposed(own_daemon):
    """Start a pcd whose system calls of some kinds are judged by functions of the test's."""

    def start(judges, **options):
        if not judges:
            return None, *own_daemon(**options)
        interposer = Interposer(judges)
        return interposer, *own_daemon(preexec_fn=interposer.install, **options)

    return start


@pytest.fixture
def small_disk(scratch, on_host):
    """Give a folder of 256 KiB, a prefix for commands that are to see it, and our own way to it."""
    folder = scratch()
    script = f"mount -t tmpfs -o size=256k tmpfs {folder} && echo && exec sleep 1d"
    holder = on_host("unshare", "--mount", "sh", "-c", script, stdout=subprocess.PIPE)
    assert holder.stdout.readline()
    return (
        folder,
        ["nsenter", "--mount", "-t", str(holder.pid)],
        Path(f"/proc/{holder.pid}/root{folder}"),
    )
