"""pcd works at all on arm64, and the guest has what the other tests count on."""


def test_guest_counts_instructions(guest):
    counted = guest.run("perf stat -x, -e instructions:u true 2>&1")
    assert int(counted.split(",")[0]) > 0


def test_guest_authenticates_pointers(guest):
    assert "paca" in guest.run("cat /proc/cpuinfo").split()


def test_second_guest_has_two_cpus(smp_guest):
    assert smp_guest.run("nproc") == "2\n"


def test_a_command_is_sampled_on_cycles(guest):
    guest.run("pcctl profile -o loop.json -- bash -c 'for ((i = 0; i < 8000; i++)); do :; done'")
    profile = guest.read_json("loop.json")
    assert profile["event"] == "cycles"
    assert profile["samples"] > 50
    assert "execute_command_internal" in {row["name"] for row in profile["functions"]}


def test_doctor_finds_the_counters_and_all_else_but_an_engine(guest):
    guest.run("pcctl doctor --json >doctor.json")
    checks = guest.read_json("doctor.json")["checks"]
    assert [check["id"] for check in checks if check["status"] != "ok"] == ["engine"], checks
    assert "pmu" in {check["id"] for check in checks}
