"""`pcctl doctor` on settings that only a guest may change, and inside the service's sandbox."""

import json
import re

import pytest

MEMBER = "setpriv --reuid 1234 --regid 1234 --groups pcd pcctl"
STRANGER = "setpriv --reuid 1235 --regid 1235 --clear-groups pcctl"


def doctor(guest, pcctl="pcctl"):
    document = json.loads(guest.run(f"{pcctl} doctor --json || [[ $? == 1 ]]"))
    return {check["id"]: check for check in document["checks"]}


def unwell(checks):
    return {name: check["status"] for name, check in checks.items() if check["status"] != "ok"}


def quoted_fix(check):
    return re.search("`(.+?)`", check["hint"])[1]


def test_the_service_lacks_only_a_pmu(service):
    checks = doctor(service, MEMBER)
    assert unwell(checks) == {"pmu": "warn"}, checks
    assert "as a systemd service" in checks["pcd"]["message"]


@pytest.mark.any_layout
def test_debians_paranoid_level_is_named_and_its_fix_works(service):
    checks = doctor(service, STRANGER)
    assert "closed to this user" in checks["socket"]["message"]
    assert checks["seccomp"]["status"] == "ok"
    assert checks["perf_events"]["status"] == "fail"
    assert "perf_event_paranoid is 3" in checks["perf_events"]["message"]
    service.run(quoted_fix(checks["perf_event_paranoid"]))
    try:
        assert doctor(service, STRANGER)["perf_events"]["status"] == "ok"
    finally:
        service.run("sysctl kernel.perf_event_paranoid=3")


@pytest.mark.any_layout
def test_a_tightened_unit_is_cured_by_the_lines_given(service):
    def amend(*lines):
        text = "\n".join(["[Service]", *lines])
        service.run(f"""
            mkdir -p /etc/systemd/system/pcd.service.d
            echo '{text}' >>/etc/systemd/system/pcd.service.d/override.conf
            systemctl daemon-reload
            systemctl restart pcd
        """)
        return doctor(service)

    checks = amend("SystemCallFilter=~perf_event_open", "CapabilityBoundingSet=~CAP_SYSLOG")
    assert "seccomp" in checks["perf_events"]["message"]
    checks = amend(quoted_fix(checks["perf_events"]), quoted_fix(checks["kernel_symbols"]))
    assert unwell(checks) == {"pmu": "warn"}, checks


@pytest.mark.any_layout
def test_restrictive_settings_are_cured_by_the_commands_given(service):
    before = service.run("sysctl kernel.kptr_restrict kernel.perf_event_max_sample_rate")
    service.run("sysctl kernel.kptr_restrict=2 kernel.perf_event_max_sample_rate=100")
    try:
        checks = doctor(service)
        for name in ("kernel_symbols", "sample_rate"):
            service.run(quoted_fix(checks[name]))
        assert unwell(doctor(service)) == {"pmu": "warn"}
    finally:
        service.run(f"sysctl -p - <<<'{before}'")
