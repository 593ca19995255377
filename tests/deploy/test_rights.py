"""pcd does its job with less than root's rights, and on containers that have a false root."""

import pytest
from deployment import BRISKLY, SECONDS, Project, assert_is_split, build_pcd_image
from rig import processes
from rig.engine import Engine

CAP_SYS_ADMIN, CAP_PERFMON = 21, 38


@pytest.mark.parametrize("flags", [["--user=1234"], ["--cap-add=NET_RAW"]], ids=["user", "root"])
def test_perfmon_without_sys_admin_names_a_containers_stacks(engine, own_daemon, flags):
    kept = "-all,+perfmon,+sys_ptrace,+setuid,+setgid"
    daemon, pcctl = own_daemon(prefix=["setpriv", f"--bounding-set={kept}", "--inh-caps=-all"])
    rights = int(processes.status(daemon.pid)["CapPrm"], 16)
    assert (rights >> CAP_PERFMON & 1, rights >> CAP_SYS_ADMIN & 1) == (1, 0)

    engine.start("api", "split-pie", flags=flags)
    profile = pcctl.profile("-c", "api", *BRISKLY, duration=SECONDS)
    assert_is_split(profile)
    assert "per_thread_events" not in profile.warnings


@pytest.fixture(scope="module")
def remapped(scratch, programs):
    """Give a container of an engine with --userns-remap."""
    engine = Engine(scratch(), "--userns-remap")
    try:
        engine.make_image("workloads:1", programs.parents[1])
        api = engine.start("api", "split-pie")
        assert processes.status(api.pid)["Uid"].split() == ["200000"] * 4
        yield api
    finally:
        engine.stop()


def check_remapped(pcctl, api):
    profile = pcctl.profile("-c", "api", *BRISKLY, duration=SECONDS)
    assert_is_split(profile)
    (process,) = profile.json["processes"]
    assert (process["container"], process["pid"], process["container_pid"]) == ("api", api.pid, 1)


def test_a_remapped_container_is_profiled_from_the_host(remapped, own_daemon):
    _, pcctl = own_daemon(remapped.engine.url)
    check_remapped(pcctl, remapped)


def test_a_remapped_container_is_profiled_from_a_container(remapped, scratch, new_client):
    build_pcd_image(remapped.engine)
    Project(remapped.engine, scratch(), new_client, "host").up()
    pcctl = new_client({"DOCKER_HOST": remapped.engine.url, "PCD_HOST": "docker://pcd"})
    check_remapped(pcctl, remapped)
