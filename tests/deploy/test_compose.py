"""The three Compose files do what their comments say, on a real engine."""

import json
import os

import pytest
from deployment import BRISKLY, SECONDS, assert_is_split, frames_of, profile_through
from rig import processes, run, wait_for

DOCKER_SECCOMP = {"Seccomp": "2", "NoNewPrivs": "1"}


def status_of(facts, *keys):
    status = processes.status(facts["State"]["Pid"])
    return {key: status[key] for key in keys}


def test_a_host_wide_container_profiles_its_neighbours(compose, engine, new_client):
    project = compose("host")
    api = engine.start("api", "split-pie", flags=["--user", "1234"])
    engine.start("other", "split-a", flags=["--cpus", "0.1"])
    pcctl = new_client({"DOCKER_HOST": engine.url, "PCD_HOST": "docker://pcd"})

    listed = json.loads(pcctl.succeed("ps", "--json").stdout)["containers"]
    assert {container["name"] for container in listed} == {"api", "other", "pcd"}
    assert {container["host"] for container in listed} == {os.uname().nodename}
    profile = pcctl.profile("-c", "api", *BRISKLY, duration=SECONDS)
    assert_is_split(profile)
    assert not profile.having("hot_")
    assert profile.json["containers"][0]["host"] == os.uname().nodename
    assert [process["pid"] for process in profile.json["processes"]] == [api.pid]
    assert "per_thread_events" not in profile.warnings
    assert not project.inspect("pcd")["HostConfig"]["Privileged"]


def test_a_host_wide_container_opens_cgroup_events_from_a_cgroup_namespace(
    engine, image, new_client
):
    """Engines give each container one on cgroup v2."""
    socket = engine.url.removeprefix("unix://")
    flags = ["--cgroupns=private", "--pid=host", "--security-opt=apparmor=unconfined"]
    flags += [f"--cap-add={name}" for name in ("SYS_ADMIN", "SYS_PTRACE", "SETUID", "SETGID")]
    flags += ["-v", f"{socket}:/var/run/docker.sock", "-v", "/sys/fs/cgroup:/sys/fs/cgroup:ro"]
    engine.start("pcd", image=image, flags=flags)
    engine.start("api", "split-pie")
    pcctl = new_client({"DOCKER_HOST": engine.url, "PCD_HOST": "docker://pcd"})
    profile = pcctl.profile("-c", "api", *BRISKLY, duration=SECONDS)
    assert_is_split(profile)
    assert "per_thread_events" not in profile.warnings


@pytest.mark.parametrize(("app", "uid"), [("app:user", "1234"), ("app:root", "0")])
def test_a_sidecar_names_the_functions_of_any_user(compose, app, uid):
    project = compose("sidecar", app=app)
    sidecar = project.inspect("pcd")
    assert status_of(project.inspect("app"), "Uid")["Uid"].split() == [uid] * 4
    rights = run("capsh", f"--decode={status_of(sidecar, 'CapBnd')['CapBnd']}").split("=")[1]
    assert rights.strip() == "cap_setgid,cap_setuid,cap_sys_ptrace,cap_sys_admin"
    assert status_of(sidecar, *DOCKER_SECCOMP) == DOCKER_SECCOMP
    assert sidecar["Mounts"] == []

    profile = project.profile_in("pcd", "--pid", 1)
    assert_is_split(profile)
    wait_for(
        lambda: list(processes.descendants(sidecar["State"]["Pid"]).values()) == ["pcd-server"],
        "pcd's children to exit",
    )


def test_a_sidecar_does_not_pass_its_numbers_off_as_host_pids(compose):
    profile = compose("sidecar", app="app:user").profile_in("pcd", "--pid", 1)
    (process,) = profile.json["processes"]
    assert (process["pid"], process["container_pid"]) == (None, 1)


def test_a_sidecar_saves_its_profile_in_its_working_folder(compose, engine, scratch):
    project = compose("sidecar", app="app:user")
    project.pcctl_in("pcd").succeed("profile", "--pid", 1, "-d", 1)
    folder = scratch()
    engine.docker("cp", f"{project.inspect('pcd')['Id']}:/profiles/.", folder)
    assert sorted(path.suffix for path in folder.iterdir()) == [".html", ".pcprof"]


def test_one_docker_run_profiles_a_running_container(engine, image, new_client):
    engine.start("api", "split-pie", flags=["--user", "1234"])
    rights = [f"--cap-add={name}" for name in ("SYS_ADMIN", "SYS_PTRACE", "SETUID", "SETGID")]
    sidecar = ["docker", "-H", engine.url, "run", "--rm", "--pid=container:api", "--network=none"]
    pcctl = new_client({}, prefix=[*sidecar, "--cap-drop=ALL", *rights, image], program="pcctl")
    assert_is_split(profile_through(pcctl, new_client({}), "--pid", 1))


@pytest.mark.parametrize("user", ["0", "1234"])
def test_a_container_with_no_privileges_profiles_itself(compose, engine, schema, user):
    engine.start("neighbour", "split-a", flags=["--cpus", "0.1"])
    project = compose("self", app="app:pcctl")
    app = project.inspect("app")
    assert int(status_of(app, "CapBnd")["CapBnd"], 16) == 0
    assert status_of(app, *DOCKER_SECCOMP) == DOCKER_SECCOMP

    profile = project.profile_in("app", "--self", user=user)
    assert_is_split(profile)
    assert not profile.having("hot_")
    assert [container["id"] for container in profile.json["containers"]] == [app["Id"]]
    assert {process["pid"] for process in profile.json["processes"]} == {None}
    inner = {process["name"]: process["container_pid"] for process in profile.json["processes"]}
    assert inner["split-pie"] == 1
    frames = list(frames_of(profile, schema))
    assert {process.pid for frame in frames for process in frame.batch.processes} == {0}
    assert {thread.tid for frame in frames for thread in frame.batch.threads} == {0}
    assert {frame.target.container.pid for frame in frames if frame.HasField("target")} == {0}


def test_root_in_a_container_learns_nothing_of_its_neighbour(compose, engine):
    neighbour = engine.start("secret-shop", "split-a", flags=["--cpus=0.1", "--label=team=blue"])
    project = compose("self", app="app:pcctl")
    app = project.inspect("app")
    assert status_of(app, "Uid")["Uid"].split() == ["0"] * 4
    pcctl = project.pcctl_in("app")

    listed = json.loads(pcctl.succeed("ps", "--json").stdout)["containers"]
    assert [(container["id"], container["pid"]) for container in listed] == [(app["Id"], None)]

    def refusal(flag, value):
        """Return what is said, less the value, which the caller knew."""
        said = "\n".join(pcctl.fail("profile", flag, value, "-d", 1)).replace(str(value), "X")
        assert not [word for word in ("secret", neighbour.id[:12], "split-a") if word in said]
        return said

    no_pid = 1 << 22
    cgroup = processes.cgroup_v2_path(neighbour.pid)
    for flag, real, made_up in [
        ("--container", "secret-shop", "wholly-unknown"),
        ("--container", "secret-shoq", "wholly-unknown"),
        ("--container", neighbour.id[:12], os.urandom(6).hex()),
        ("--container", neighbour.id, os.urandom(32).hex()),
        ("--label", "team=blue", "team=green"),
        ("--pid", neighbour.pid, no_pid),
        ("--tid", neighbour.pid, no_pid),
        ("--container-of", neighbour.pid, no_pid),
        ("--cgroup", cgroup, f"{cgroup}-not"),
    ]:
        assert refusal(flag, real) == refusal(flag, made_up), flag

    everything = project.profile_in("app", "--all")
    assert_is_split(everything)
    assert not everything.having("hot_")
    assert [container["id"] for container in everything.json["containers"]] == [app["Id"]]


def test_root_in_a_container_cannot_open_a_tracepoint(compose):
    pcctl = compose("self", app="app:pcctl").pcctl_in("app")
    cause, cure = pcctl.fail("profile", "--self", "-e", "sched:sched_switch", "-d", 1)
    assert 'may not use the event "sched:sched_switch"' in cause
    assert "level = trace" in cure
