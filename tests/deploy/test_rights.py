"""pcd does its job with less than root's rights, and on containers that have a false root."""

from deployment import BRISKLY, SECONDS, assert_is_split
from rig import processes
from rig.engine import Engine

CAP_SYS_ADMIN, CAP_PERFMON = 21, 38


def test_a_daemon_with_perfmon_and_no_sys_admin_names_a_containers_stacks(engine, own_daemon):
    kept = "-all,+perfmon,+setuid,+setgid"
    daemon, pcctl = own_daemon(prefix=["setpriv", f"--bounding-set={kept}", "--inh-caps=-all"])
    rights = int(processes.status(daemon.pid)["CapPrm"], 16)
    assert (rights >> CAP_PERFMON & 1, rights >> CAP_SYS_ADMIN & 1) == (1, 0)

    engine.start("api", "split-pie", flags=["--user", "1234"])
    profile = pcctl.profile("-c", "api", *BRISKLY, duration=SECONDS)
    assert_is_split(profile)
    assert "per_thread_events" not in profile.warnings


def test_a_container_under_userns_remap_gives_the_known_profile(scratch, programs, own_daemon):
    engine = Engine(scratch(), "--userns-remap")
    try:
        engine.make_image("workloads:1", programs.parents[1])
        api = engine.start("api", "split-pie")
        assert processes.status(api.pid)["Uid"].split() == ["200000"] * 4
        _, pcctl = own_daemon(engine.url)
        profile = pcctl.profile("-c", "api", *BRISKLY, duration=SECONDS)
    finally:
        engine.stop()
    assert_is_split(profile)
    (process,) = profile.json["processes"]
    assert (process["container"], process["pid"], process["container_pid"]) == ("api", api.pid, 1)
