"""Runs the files of deploy/compose, and knows the right profile of their workload."""

import json
import shutil
import struct

import pytest
import zstandard
from rig import ROOT, run, wait_for
from rig.programs import PLAIN_ENVIRONMENT, Profile

COMPOSE = shutil.which("docker-compose", path=ROOT / "build/compose/bin") or "docker-compose"
# For 2,000 samples even on a busy machine, where the tolerance is then four standard deviations.
# One turn of split.c takes about a third of a millisecond, so a multiple of 1 kHz can lock onto it.
BRISKLY = ["-F", "1901"]
SECONDS = 4


def assert_is_split(profile):
    """Check the 75% and 25% of split.c, with whole stacks, among that program's own samples."""
    whole = profile.count("^(.*;)?split[^;]*;")
    hot = profile.count(";_start;.*;main;outer;inner;three_quarters$")
    cool = profile.count(";_start;.*;main;outer;inner;one_quarter$")
    assert whole >= 1000, profile.screen
    assert hot / whole == pytest.approx(0.75, abs=0.04), profile.screen
    assert cool / whole == pytest.approx(0.25, abs=0.04), profile.screen
    assert (hot + cool) / whole >= 0.98, profile.screen


def frames_of(profile, schema):
    """Yield the frames of a saved profile, which are those that pcd sent."""
    data = zstandard.ZstdDecompressor().decompressobj().decompress(profile.path.read_bytes()[12:])
    while data:
        end = 4 + struct.unpack_from(">I", data)[0]
        yield schema.Frame.FromString(data[4:end])
        data = data[end:]


def profile_through(inside, outside, *words):
    """Record with a container's own pcctl, and read the result with one out here."""
    path = inside.folder / "inside.pcprof"
    words = ["profile", *words, *BRISKLY, "-d", SECONDS, "--format", "pcprof", "-o", "-"]
    with path.open("wb") as file:
        done = inside.run(*words, stdout=file)
    assert done.returncode == 0, done.stderr
    return Profile(outside, path, done.stderr)


def build_pcd_image(engine):
    run(ROOT / "deploy/image/build", env={**PLAIN_ENVIRONMENT, "DOCKER_HOST": engine.url})
    return "pcd"


def build_image(engine, tag, *instructions):
    dockerfile = "\n".join(["FROM workloads:1", *instructions])
    run("docker", "-H", engine.url, "build", "-t", tag, "-", input=dockerfile)


class Project:
    def __init__(self, engine, folder, new_client, name, app=None):
        self.engine, self.folder, self.new_client = engine, folder, new_client
        self.pcctl_outside = new_client({})
        self.environment = {
            "DOCKER_HOST": engine.url,
            "DOCKER_SOCKET": engine.url.removeprefix("unix://"),
            "PCD_SELF_FOLDER": str(folder / "self"),
            "APP_IMAGE": app or "",
        }
        self.command = [COMPOSE, "-p", name, "-f", ROOT / f"deploy/compose/{name}.yaml"]
        if app:
            # The private engine has no bridge.
            override = folder / "override.json"
            override.write_text(json.dumps({"services": {"app": {"network_mode": "none"}}}))
            self.command += ["-f", override]

    def compose(self, *words):
        return run(*self.command, *words, env={**PLAIN_ENVIRONMENT, **self.environment})

    def up(self):
        self.compose("up", "-d")
        wait_for(lambda: "listening" in self.compose("logs", "pcd"), "pcd to listen")

    def inspect(self, service):
        container = self.compose("ps", "-q", service).strip()
        return json.loads(self.engine.docker("inspect", container))[0]

    def pcctl_in(self, service, user="0"):
        prefix = [*self.command, "exec", "-T", "--user", user, service]
        return self.new_client(self.environment, prefix=prefix, program="pcctl")

    def profile_in(self, service, *words, user="0"):
        return profile_through(self.pcctl_in(service, user), self.pcctl_outside, *words)
