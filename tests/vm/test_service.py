"""The Debian package, and pcd as systemd runs it."""

import json
import re
from pathlib import Path

import pytest
from profiles import assert_whole_stacks, hot_functions, profile, warnings

MEMBER = "setpriv --reuid 1234 --regid 1234 --groups pcd pcctl"
STRANGER = "setpriv --reuid 1235 --regid 1235 --clear-groups pcctl"


def show(guest, name, unit="pcd.service"):
    return guest.run(f"systemctl show -P {name} {unit}").strip()


def listed(guest, pcctl=MEMBER):
    return {entry["name"] for entry in json.loads(guest.run(f"{pcctl} ps --json"))["containers"]}


def refusal(guest, command):
    """Return what a command says that must end with status 1."""
    return guest.run(f"status=0; {command} 2>&1 || status=$?; [[ $status == 1 ]]")


def test_the_package_starts_upgrades_and_removes_its_units(service):
    service.run("dpkg --purge pcd")
    try:
        assert show(service, "ActiveState", "pcd.socket pcd.service").split() == ["inactive"] * 2
        assert service.run("find /etc/systemd /usr/bin -name 'pcd*'") == ""
        service.run("userdel pcd; ! getent group pcd || groupdel pcd; rm -r /run/pcd")
    finally:
        service.run("dpkg -i pcd.deb")
    assert show(service, "UnitFileState", "pcd.socket") == "enabled"
    assert show(service, "UnitFileState") == "disabled"
    assert show(service, "ActiveState", "pcd.socket") == "active"
    assert show(service, "ActiveState") == "inactive"

    service.run("systemctl start pcd")
    before = show(service, "MainPID")
    service.run("dpkg -i pcd.deb; while systemctl list-jobs | grep pcd; do sleep 0.5; done")
    assert show(service, "MainPID") not in (before, "0")
    assert "target" in listed(service)
    assert {Path(path).name for path in service.run("dpkg -L pcd").split()} >= {
        *("pcd.8.gz", "pcctl.1.gz", "_pcctl", "pcctl.fish", "completions", "pcd.conf.example")
    }


def test_a_member_gets_named_user_and_kernel_frames(service):
    # Busy neighbours would slow the reading of kallsyms past pcd's patience.
    service.run("""
        docker import copier.tar copier
        docker pause target neighbour dynamic
        docker run -d --name copier --cpus 0.5 --network none --cap-drop ALL --user 4321 \
            copier dd if=/dev/zero of=/dev/null bs=1M
    """)
    try:
        report, stacks = profile(service, "-c copier -F 99", MEMBER)
    finally:
        service.run("docker rm -f copier; docker unpause target neighbour dynamic")
    reading = [stack for stack in stacks if "vfs_read_[k]" in stack]
    assert sum(stacks[stack] for stack in reading) > stacks.total() / 2
    for stack in reading:
        user = [frame for frame in stack if not frame.endswith("_[k]")]
        assert any(frame.startswith("__libc_start_main") for frame in user)
        assert user[-1].endswith("read")
    assert "kernel_symbols" not in warnings(report)


def test_a_user_outside_the_group_is_refused(service):
    for command in ("ps", "profile -c target -d 1s -o - --format folded"):
        said = refusal(service, f"{STRANGER} --host unix:///run/pcd/pcd.sock {command}")
        assert re.fullmatch(r"pcctl: .*permission.*\nhint: .*group pcd.*\n", said, re.IGNORECASE)
        # With no --host it turns to a private pcd, which has only the user's own rights.
        assert refusal(service, f"{STRANGER} {command}").startswith("pcctl: no permission to ")


@pytest.mark.any_layout
def test_a_deleted_program_in_a_private_home_is_named(service):
    service.run("""
        install -D -o 4321 -m 700 /opt/workloads/dynamic /home/private/dynamic
        chown 4321 /home/private && chmod 700 /home/private
        systemd-run --unit test-home --service-type exec \
            setpriv --reuid 4321 --regid 4321 --clear-groups /home/private/dynamic
        until [[ -n $(pgrep -xu 4321 dynamic) ]]; do sleep 0.2; done
        rm -r /home/private
    """)
    try:
        report, stacks = profile(service, "--unit test-home -F 99", MEMBER)
    finally:
        service.run("systemctl stop test-home")
    assert_whole_stacks(report, stacks, "dynamic")


@pytest.mark.any_layout
def test_a_reload_applies_a_good_config_and_refuses_a_bad_one(service):
    assert listed(service) == {"target", "neighbour", "dynamic"}
    pid = show(service, "MainPID")
    service.run("""
        printf '[listen default]\\nscope = container:t*\\n' >/etc/pcd/pcd.conf
        systemctl reload pcd
        until journalctl -u pcd -o cat | grep reloaded; do sleep 0.2; done
    """)
    assert listed(service) == {"target"}

    service.run("echo 'scop = all' >>/etc/pcd/pcd.conf")
    refusal(service, "systemctl reload pcd")
    service.run("journalctl --sync")
    assert "/etc/pcd/pcd.conf:3" in service.run("journalctl -u pcd -o cat")
    assert listed(service) == {"target"}
    assert show(service, "MainPID") == pid


@pytest.mark.any_layout
def test_the_watchdog_is_fed_until_the_server_hangs(service):
    service.run("""
        mkdir /etc/systemd/system/pcd.service.d
        printf '[Service]\\nWatchdogSec=9s\\n' >/etc/systemd/system/pcd.service.d/test.conf
        systemctl daemon-reload
        systemctl restart pcd
    """)
    pid = show(service, "MainPID")
    service.run("sleep 20")
    assert show(service, "MainPID") == pid
    service.run(f"""
        kill -STOP "$(pgrep -xP {pid} pcd-server)"
        until [[ $(systemctl show -P NRestarts pcd) == 1 ]]; do sleep 0.5; done
        until systemctl is-active pcd; do sleep 0.5; done
    """)
    assert "target" in listed(service)
    assert "Failed with result 'watchdog'" in service.run("journalctl -u pcd -o cat")


@pytest.mark.any_layout
def test_the_journal_says_who_asked_for_what(service):
    report, _ = profile(service, "-c neighbour -F 99", MEMBER)
    assert hot_functions(report) == {"neighbour_hot"}
    lines = service.run("""
        entries() { journalctl -u pcd -o json PCD_REQUEST='record container=neighbour' "$@"; }
        until [[ -n $(entries PCD_OUTCOME=done) ]]; do sleep 0.2; done
        entries
    """)
    start, entry = map(json.loads, lines.splitlines())
    assert start["PCD_OUTCOME"] == "started"
    assert entry["PCD_CALLER"] == "uid 1234"
    assert re.fullmatch(r"pid \d+", entry["PCD_ORIGIN"])
    assert entry["PCD_LISTENER"] == "default"
    assert entry["PCD_OUTCOME"] == "done"
    assert float(entry["PCD_DURATION_S"]) >= 4


@pytest.mark.any_layout
def test_the_example_config_is_valid_with_its_comments_removed(service):
    service.run("""
        pcctl keygen /etc/pcd --name localhost
        sed -E "s/^#([^ ])/\\1/; s/DIGEST/$(printf %064d 0)/" \
            /usr/share/doc/pcd/pcd.conf.example >/etc/pcd/pcd.conf
        systemctl restart pcd
    """)
    modes = service.run("stat -c %a /run/pcd-self /run/pcd-self/pcd.sock")
    assert modes.split() == ["755", "666"]


@pytest.mark.any_layout
@pytest.mark.parametrize("binder", ["pcd", "systemd"])
def test_the_service_profiles_over_tls(service, binder):
    service.run("pcctl keygen /etc/pcd --name localhost --listen tcp://127.0.0.1:7447")
    if binder == "pcd":
        service.run("systemctl restart pcd")
    else:
        service.run("""
            printf '%s\\n' [Socket] ListenStream=127.0.0.1:7447 FileDescriptorName=remote \
                Service=pcd.service >/etc/systemd/system/pcd-tls.socket
            systemctl daemon-reload
            systemctl stop pcd
            systemctl start pcd-tls.socket
            systemctl start pcd
        """)
    remote = "pcctl --host tcp://localhost --tls-ca /etc/pcd/cert.pem --token-file /etc/pcd/token"
    try:
        report, stacks = profile(service, "-c dynamic -F 99", remote)
        assert "target" in listed(service)
    finally:
        service.run("systemctl stop 'pcd-*.socket'")
    assert_whole_stacks(report, stacks, "dynamic")


@pytest.mark.any_layout
def test_the_docs_give_the_real_exposure(guest):
    verdict = guest.run("systemd-analyze security pcd.service").splitlines()[-1]
    figure = re.search(r"pcd.service: (\d\.\d \w+)", verdict)[1]
    assert f"**{figure}**" in (Path(__file__).parents[2] / "docs/service.md").read_text()
