"""A real service, which has no frame pointers, has whole stacks."""

import os
import shutil
import subprocess

import pytest
from rig import ROOT, run, wait_for

pytestmark = pytest.mark.usefixtures("capture")


@pytest.fixture
def redis(request, engine, scratch, on_host):
    """Give Redis under load, with the root of its image. Each has a CPU, so the load is steady."""
    root, shared = scratch(), scratch()
    (shared / "redis-server").symlink_to(shutil.which("redis-check-rdb"))  # the same program
    run(ROOT / "deploy/image-root", root, shared / "redis-server")
    engine.make_image("redis:1", root)
    command = ["redis-server", "--port", "0", "--unixsocket", "/shared/redis", "--save", ""]
    container = engine.start("redis", *command, flags=["-v", f"{shared}:/shared"], image="redis:1")
    wait_for((shared / "redis").exists, "Redis to listen")
    load = ["-t", "set", "-r", "100000", "-c", "20", "-n", "1000000000", "-q"]
    load += getattr(request, "param", [])
    benchmark = on_host("redis-benchmark", "-s", shared / "redis", *load, stdout=subprocess.DEVNULL)
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(container.pid, cpus[:1])
    os.sched_setaffinity(benchmark.pid, cpus[-1:])
    return container, root


def test_redis_under_load_has_whole_stacks_with_kernel_frames(redis, pcctl):
    profile = pcctl.profile("-c", "redis", duration=3)
    print(profile.quality)
    assert profile.quality["complete_stacks"] >= 0.99
    assert profile.share("^redis-server;_start;__libc_start_main;[^;]+;main;aeMain") >= 0.99
    assert profile.count("readQueryFromClient;.*read$") > 0
    assert {"do_syscall_64_[k]", "unix_stream_sendmsg_[k]"} <= profile.names
