"""What needs a machine of its own: systemd as PID 1, each cgroup layout, and sysctls.

The guest is emulated, so nothing here asserts a timing or a rate.
"""

import json
from contextlib import contextmanager

import pytest
from profiles import assert_whole_stacks, hot_functions, profile, warnings


@contextmanager
def sysctl(guest, key, value):
    before = guest.run(f"sysctl -n {key}").strip()
    guest.run(f"sysctl {key}={value}")
    try:
        yield
    finally:
        guest.run(f"sysctl {key}={before}")


def test_the_guest_has_the_layout(guest, layout):
    found = guest.run("docker info -f '{{.CgroupVersion}} {{.CgroupDriver}} {{.Driver}}'")
    assert found.strip() == {"v2": "2 systemd overlay2", "hybrid": "1 cgroupfs overlay2"}[layout]


@pytest.mark.parametrize(("flags", "capture"), [("", "bpf"), ("--capture copy", "copy")])
def test_a_container_has_whole_stacks_and_nothing_of_its_neighbour(guest, flags, capture):
    report, stacks = profile(guest, f"--container target -F 99 {flags}")
    assert report["capture"] == capture
    assert_whole_stacks(report, stacks, "target")
    assert hot_functions(report) == {"target_hot"}
    assert [process["name"] for process in report["processes"]] == ["target"]


def test_a_dynamic_program_on_overlayfs_is_named(guest):
    report, stacks = profile(guest, "--container dynamic -F 99")
    assert_whole_stacks(report, stacks, "dynamic")
    assert any(entry["module"].endswith("/libc.so.6") for entry in report["functions"])


def test_wait_is_there_before_a_containers_program(guest):
    guest.run("""
        cd "$(mktemp -d)"
        docker stop -t 0 neighbour
        pcctl profile -c neighbour --wait -F 99 -d 4s -o out.json 2>screen &
        until grep -q Waiting screen; do sleep 0.2; done
        docker start neighbour
        wait $!
        cp out.json /mnt
    """)
    report = json.loads((guest.shared / "out.json").read_text())
    assert hot_functions(report) == {"neighbour_hot"}
    assert "late_start" not in warnings(report)


def test_the_quota_is_reported(guest):
    report, _ = profile(guest, "--container target -F 99")
    (container,) = report["containers"]
    assert container["cpu"]["quota"] == 0.5
    assert container["cpu"]["used"] > 0
    assert container["cpu"]["throttled"] is not None


def test_a_unit_is_selected_exactly(guest):
    guest.run("""
        for name in service bystander; do
            systemd-run --unit test-$name --service-type exec /opt/workloads/$name
        done
    """)
    try:
        pid = int(guest.run("systemctl show -P MainPID test-service"))
        report, stacks = profile(guest, "--unit test-service.service -F 99")
    finally:
        guest.run("systemctl stop test-service test-bystander")
    assert_whole_stacks(report, stacks, "service")
    assert hot_functions(report) == {"service_hot"}
    assert [process["pid"] for process in report["processes"]] == [pid]


def test_the_socket_starts_the_service_for_members_of_group_pcd(guest):
    # Without root, a private pcd could neither list nor profile.
    member = "setpriv --reuid 1234 --regid 1234 --groups pcd"
    guest.run("systemctl start pcd.socket")
    try:
        assert guest.run("stat -c '%a %U:%G' /run/pcd/pcd.sock") == "660 root:pcd\n"
        assert guest.run("systemctl show -P ActiveState pcd.service") == "inactive\n"
        listing = guest.run(f"{member} pcctl ps")
        assert all(name in listing for name in ("target", "neighbour", "dynamic"))
        assert guest.run("systemctl show -P ActiveState pcd.service") == "active\n"
        folded = guest.run(f"{member} pcctl profile -c dynamic -F 99 -d 4s --format folded -o -")
        assert ";main;outer;inner;dynamic_hot" in folded
    finally:
        guest.run("systemctl stop pcd.socket pcd.service")
    assert guest.run("systemctl show -P Result pcd.service") == "success\n"


@pytest.mark.any_layout
def test_hidden_kernel_symbols_give_plain_frames_and_a_warning(guest):
    # The containers would slow the reading of kallsyms past pcd's patience.
    guest.run("docker pause target neighbour dynamic")
    guest.run("systemd-run --unit test-dd --service-type exec dd if=/dev/zero of=/dev/null bs=1M")
    try:
        with sysctl(guest, "kernel.kptr_restrict", 2):
            report, stacks = profile(guest, "--unit test-dd.service -F 99")
    finally:
        guest.run("systemctl stop test-dd; docker unpause target neighbour dynamic")
    kernel_frames = {frame for stack in stacks for frame in stack if frame.endswith("_[k]")}
    assert kernel_frames == {"[kernel]_[k]"}
    assert "hides" in warnings(report)["kernel_symbols"]


@pytest.mark.any_layout
def test_a_frequency_above_the_kernels_limit_is_capped(guest):
    with sysctl(guest, "kernel.perf_event_max_sample_rate", 500):
        report, _ = profile(guest, "--container target -F 999")
    assert "frequency_capped" in warnings(report)
    assert hot_functions(report) == {"target_hot"}
