"""Faults that need a machine of their own: CPUs come and go, the kernel lowers its sample rate, and
a filesystem hangs."""

import json

import pytest
from profiles import hot_functions, warnings

pytestmark = pytest.mark.any_layout
BACK_ENDS = pytest.mark.parametrize("capture", ["bpf", "copy"])
ONLINE = "/sys/devices/system/cpu/cpu1/online"


def record_across(guest, flags, fault, before="", after="", hot="target_hot"):
    """Return pcctl's status, screen and report. `fault` runs once `hot` has been sampled."""
    guest.run(f"""
        cd "$(mktemp -d)"
        trap '{after}' EXIT
        {before}
        pcctl profile {flags} -d 0 -o out.pcprof 2>screen &
        until pcctl report out.pcprof --format folded 2>/dev/null | grep {hot} >/dev/null; do
            kill -0 $! && sleep 1
        done
        {fault}
        sleep 6
        pcctl ps >/dev/null
        kill $! || true
        wait $! && echo 0 >/mnt/status || echo $? >/mnt/status
        cp screen /mnt
        pcctl report out.pcprof -o /mnt/out.json
    """)
    status, screen, report = (
        (guest.shared / n).read_text() for n in ("status", "screen", "out.json")
    )
    return int(status), screen, json.loads(report)


@BACK_ENDS
def test_a_cpu_that_goes_offline_costs_nothing(service, capture):
    flags = f"-c target -F 99 --capture {capture}"
    status, _, report = record_across(
        service, flags, f"echo 0 >{ONLINE}", after=f"echo 1 >{ONLINE}"
    )
    assert (status, hot_functions(report)) == (0, {"target_hot"})
    assert not {"low_cpu_coverage", "cpu_came_online"} & warnings(report).keys()


@BACK_ENDS
def test_a_cpu_that_comes_online_is_named(service, capture):
    flags, online = f"-c target -F 99 --capture {capture}", f"echo 1 >{ONLINE}"
    status, _, report = record_across(service, flags, online, f"echo 0 >{ONLINE}", online)
    assert (status, hot_functions(report)) == (0, {"target_hot"})
    assert "CPU 1 came online" in warnings(report)["cpu_came_online"]


@BACK_ENDS
def test_a_sample_rate_that_is_lowered_meanwhile_is_reported(service, capture):
    key = "kernel.perf_event_max_sample_rate"
    rate = service.run(f"sysctl -n {key}").strip()
    flags = f"-c target -F 499 --capture {capture}"
    status, _, report = record_across(
        service, flags, f"sysctl {key}=1", after=f"sysctl {key}={rate}"
    )
    assert (status, hot_functions(report)) == (0, {"target_hot"})
    assert "perf_event_max_sample_rate" in json.dumps(report["warnings"])


@pytest.fixture
def on_fuse(service):
    """Run the container `fused`, which has a process whose program is on a FUSE mount."""
    service.run("""
        printf '[limits]\\nstall = 20s\\n' >/etc/pcd/pcd.conf
        systemctl reload pcd
        mkdir -p /fuse
        systemd-run --unit test-fuse bindfs -f /opt/workloads /fuse
        until mountpoint -q /fuse; do sleep 0.2; done
        docker run -d --name fused --cpus 0.5 --network none -v /fuse:/fuse target target
        docker exec -d fused /fuse/service
        sleep 3
    """)
    yield service
    service.run("docker rm -f fused; systemctl stop test-fuse")


HANG, HEAL = (f"systemctl kill -s {name} test-fuse" for name in ("STOP", "CONT"))


def test_a_filesystem_that_has_hung_costs_only_the_names_of_its_files(on_fuse):
    status, screen, report = record_across(on_fuse, "-c fused -F 99", "", HANG, HEAL)
    assert (status, hot_functions(report)) == (0, {"target_hot"})
    assert "its filesystem does not answer" in screen
    assert {process["name"] for process in report["processes"]} == {"target", "service"}


def test_a_filesystem_that_hangs_under_an_open_file_loses_no_samples(on_fuse):
    flags = "-c fused -F 99"
    status, screen, report = record_across(on_fuse, flags, HANG, after=HEAL, hot="service_hot")
    assert hot_functions(report) == {"target_hot", "service_hot"}
    assert status == 0 or (status, "may be hung" in screen) == (4, True)
    on_fuse.run("until ! pgrep 'pcd-(broker|worker|namer|errand)'; do sleep 0.5; done")
