"""pcd works at all on arm64, and the guest has what the other tests count on."""


def test_guest_counts_instructions(guest):
    counted = guest.run("perf stat -x, -e instructions:u true 2>&1")
    assert int(counted.split(",")[0]) > 0


def test_guest_authenticates_pointers(guest):
    assert "paca" in guest.run("cat /proc/cpuinfo").split()


def test_second_guest_has_two_cpus(smp_guest):
    assert smp_guest.run("nproc") == "2\n"


def test_a_command_is_sampled_on_cycles(guest):
    guest.run("pcctl profile -o loop.json -- bash -c 'for ((i = 0; i < 20000; i++)); do :; done'")
    profile = guest.read_json("loop.json")
    assert profile["event"] == "cycles"
    assert profile["samples"] > 50
