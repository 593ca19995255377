"""Five services in trouble, each with one cause. docs/on-call.md walks through them."""

import os
import shutil

from rig import ROOT, run
from rig.workloads import CC, SOURCES, compile_one

DEBIAN = ROOT / "build/servers/root"
IMAGE = "incidents:1"
WRK = "wrk -t 1 -c {} -d 1h http://127.0.0.1:8080/"
NOBODY = ["--user", "nobody"]


def make_image(engine, folder):
    run(ROOT / "tests/native/make-server-root", DEBIAN)
    root, app = folder / "root", folder / "root/app"
    run("cp", "-a", DEBIAN, root)
    shutil.copytree(SOURCES / "incidents", app)
    (app / "redis-server").symlink_to("/usr/bin/redis-check-rdb")  # the same program
    go = {**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(DEBIAN.parent / "go")}
    run("go", "build", "-ldflags=-s -w", "-o", app / "api", SOURCES / "servers/server.go", env=go)
    run(*CC, "-o", app / "mailer", SOURCES / "incidents/mailer.c")
    compile_one("waits", app)
    (app / "waits").rename(app / "orders")
    engine.make_image(IMAGE, root)


def serve(engine, name, *command, flags=()):
    return engine.start(name, *command, flags=[*NOBODY, *flags], image=IMAGE)


def join(engine, name, other, *command):
    """Start a container that shares only the other's loopback."""
    network = ["--network", f"container:{other}"]
    engine.docker("run", "-d", "--name", name, *network, *NOBODY, IMAGE, *command)


def load(engine, server, script):
    join(engine, f"{server}-users", server, "dash", "-c", f"until ({script}); do :; done")


def slow_handler(engine):
    serve(engine, "edge", "nginx", "-e", "stderr", "-c", "/app/nginx.conf")
    join(engine, "catalog", "edge", "python3", "/app/catalog.py")
    load(engine, "edge", WRK.format(2))


def tight_quota(engine):
    serve(engine, "api", "/app/api", flags=["--cpus", "0.2"])
    load(engine, "api", WRK.format(8))


def key_scans(engine):
    serve(engine, "cache", "/app/redis-server", "--bind", "127.0.0.1", "--save", "")
    fill = "redis-cli ping && redis-benchmark -t set -r 100000 -n 200000 -P 64 -q"
    load(engine, "cache", f"{fill} && exec redis-benchmark -c 2 -n 1000000000 -q keys 'cart:*'")


def deadlock(engine):
    serve(engine, "orders", "/app/orders", "deadlock")


def crash_loop(engine):
    limit = ["--memory", "64m", "--memory-swap", "64m", "--restart", "always"]
    serve(engine, "mailer", "/app/mailer", flags=limit)
