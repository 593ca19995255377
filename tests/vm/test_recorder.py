"""The flight recorder under systemd, on a machine whose clock may be stepped."""

import json
import shutil

import pytest

pytestmark = pytest.mark.any_layout

HTTP_LIBRARY = "/usr/lib/x86_64-linux-gnu/libmicrohttpd.so.12"  # the package only recommends it
MEMBER = "setpriv --reuid 1234 --regid 1234 --groups pcd pcctl"
START = """
printf '[recorder]\\nscope = container:target\\nfrequency = 99\\nmax-age = 2h\\n' >/etc/pcd/pcd.conf
printf '[metrics]\\naddress = 127.0.0.1:9447\\n' >>/etc/pcd/pcd.conf
refusal=$(! pcd --check-config 2>&1)
grep -c 'hint: install it.*libmicrohttpd12' <<<"$refusal"
cp libmicrohttpd.so.12 /usr/lib/x86_64-linux-gnu/
systemctl restart pcd
"""
METRICS = """
exec 9<>/dev/tcp/127.0.0.1/9447
printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&9
timeout 100 cat <&9
"""


def recalled(guest, least, since="1h"):
    """Return the profile of `target`, once it has so many samples in its hot function."""
    ask = f"{MEMBER} recall -c target --since {since} --format"
    count = "awk '/target_hot/ { n += $NF } END { print n + 0 }'"
    guest.run(f"until (( $({ask} folded 2>/dev/null | {count}) >= {least} )); do sleep 1; done")
    report = json.loads(guest.run(f"{ask} json 2>/dev/null"))
    (hot,) = [x["total"] for x in report["functions"] if x["name"] == "target_hot"]
    return hot, {x["code"] for x in report["warnings"]}


def test_the_store_outlasts_a_kill_and_steps_of_the_clock(service):
    shutil.copy(HTTP_LIBRARY, service.shared)
    service.run(START)
    try:
        before, _ = recalled(service, 100)
        service.run("systemctl kill -s KILL pcd; sleep 3; systemctl start pcd")
        hot, warnings = recalled(service, before + 100)
        assert {"torn_segment", "recorder_gap"} <= warnings
        assert service.run("stat -c %U /var/lib/pcd/store /var/lib/pcd/store/v1").split() == [
            "root",
            "pcd",
        ]
        for step in ("+30 days", "-30 days"):
            service.run(f"date -s '{step}'; sleep 5")
            later, warnings = recalled(service, hot + 100)
            assert later - hot < 3000
            assert ("clock_step" in warnings) == (step == "+30 days")
            hot = later
        assert service.run("journalctl -u pcd -o cat").count("the clock was stepped by") == 2
        metrics = service.run(METRICS)
        assert "\npcd_recorder_clock_steps_total 2\n" in metrics
        assert "\npcd_processes 0\n" not in metrics
        assert "\npcd_memory_bytes 0\n" not in metrics
    finally:
        service.run("systemctl stop pcd; rm -r /var/lib/pcd/store")
