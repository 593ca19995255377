"""Podman's containers, with and without root, through the service."""

import pytest
from profiles import assert_whole_stacks, hot_functions, profile

pytestmark = pytest.mark.any_layout

AS_OWNER = "runuser -u owner -- env -C / XDG_RUNTIME_DIR=/run/user/1500"
START = """
{podman} import /opt/dynamic.tar dynamic
{podman} run -d --name {name} --network none --cap-drop ALL {flags} dynamic /usr/bin/dynamic
"""


def use_engine(guest, socket):
    """Point the service at the socket, and wait out Podman's start, which emulation makes slow."""
    guest.run(f"""
        printf '[pcd]\\ndocker-host = unix://{socket}\\n' >/etc/pcd/pcd.conf
        systemctl restart pcd
        docker -H unix://{socket} ps
    """)


def assert_known_profile(report, stacks):
    assert_whole_stacks(report, stacks, "dynamic")
    assert hot_functions(report) == {"dynamic_hot"}
    assert any("one_quarter" in stack for stack in stacks)
    # Docker runs the same program next door.
    assert [process["container_pid"] for process in report["processes"]] == [1]


@pytest.fixture(scope="module", autouse=True)
def podman_set_up(guest):
    """Keep Podman's API from leaving when it is idle, so that it starts only once."""
    guest.run("""
        printf '[engine]\\nservice_timeout = 0\\n' >/etc/containers/containers.conf
        install -m 644 dynamic.tar /opt/
    """)


@pytest.fixture(scope="module")
def rootless(guest):
    """Give the host's PID of a container of user owner, whose own user is a subordinate one."""
    guest.run("""
        useradd -m -u 1500 -G pcd owner
        loginctl enable-linger owner
        systemctl start user@1500
    """)
    podman = f"{AS_OWNER} podman"
    guest.run(f"{AS_OWNER} systemctl --user start podman.socket")
    guest.run(START.format(podman=podman, name="mine", flags="--user 33 --cpus 0.5"))
    yield int(guest.run(f"{podman} inspect -f '{{{{.State.Pid}}}}' mine"))
    guest.run(f"{podman} rm -ft 0 mine; loginctl disable-linger owner; systemctl stop user@1500")


def test_a_podman_container_gives_the_known_profile(service):
    service.run("systemctl start podman.socket")
    service.run(START.format(podman="podman", name="pod-api", flags="--cpus 0.5"))
    try:
        use_engine(service, "/run/podman/podman.sock")
        assert "pod-api" in service.run("pcctl ps")
        report, stacks = profile(service, "-c pod-api -F 99")
    finally:
        service.run("podman rm -ft 0 pod-api; systemctl stop podman.socket podman.service")
    assert_known_profile(report, stacks)
    assert [(c["name"], c["cpu"]["quota"]) for c in report["containers"]] == [("pod-api", 0.5)]


def test_a_rootless_container_is_found_by_its_process(service, rootless):
    assert int(service.run(f"stat -c %u /proc/{rootless}")) >= 100000
    pid = f"$({AS_OWNER} podman inspect -f '{{{{.State.Pid}}}}' mine)"
    report, stacks = profile(service, f'--container-of "{pid}" -F 99', "runuser -u owner -- pcctl")
    assert_known_profile(report, stacks)
    assert report["processes"][0]["pid"] == rootless


def test_a_rootless_container_is_found_by_name_at_its_owners_socket(service, rootless):
    service.run("""
        mkdir /etc/systemd/system/pcd.service.d
        printf '%s\\n' [Service] ProtectHome=read-only CapabilityBoundingSet=CAP_DAC_OVERRIDE \
            >/etc/systemd/system/pcd.service.d/rootless.conf
        systemctl daemon-reload
    """)
    use_engine(service, "/run/user/1500/podman/podman.sock")
    report, stacks = profile(service, "-c mine -F 99")
    assert_known_profile(report, stacks)
    assert report["processes"][0]["pid"] == rootless
    assert [container["name"] for container in report["containers"]] == ["mine"]
