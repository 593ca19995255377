"""Each mistake gets one line of cause and one of cure."""

from collections import Counter

import pytest
from rig import run
from rig.programs import NOBODY, hiding


def test_an_unknown_container_gets_the_nearest_name(engine, pcctl):
    engine.start("web", "acts", "idle")
    assert pcctl.fail("profile", "-c", "wbe") == (
        'no container named "wbe"',
        'did you mean "web"? `pcctl ps` lists them',
    )
    for name in ("nothing-like-it", "../images", "web/json?x=", "web\r\nX: y", "\x1b[2J"):
        cause, hint = pcctl.fail("profile", "-c", name)
        assert (cause[:18], "\x1b" in cause, "pcctl ps" in hint) == (
            "no container named",
            False,
            True,
        )
    assert not list(pcctl.folder.iterdir())


def test_an_ambiguous_prefix_gets_the_candidates(engine, pcctl):
    ids = []
    while not ids or Counter(each[0] for each in ids).most_common(1)[0][1] < 2:
        ids.append(engine.docker("create", "workloads:1", "acts"))
    cause, hint = pcctl.fail("profile", "-c", ids[-1][0])
    assert "is ambiguous" in cause
    assert all(each[:12] in cause for each in ids if each[0] == ids[-1][0])
    assert hint == "give more of the ID, or the name"


def test_a_paused_or_stopped_container_gets_the_command_that_resumes_it(engine, pcctl):
    engine.start("web", "acts", "idle")
    engine.docker("pause", "web")
    assert pcctl.fail("profile", "-c", "web") == (
        'container "web" is paused',
        "`docker unpause web` resumes it",
    )
    engine.docker("unpause", "web")
    engine.docker("stop", "-t", "0", "web")
    assert pcctl.fail("profile", "-c", "web") == (
        'container "web" is not running (its state is exited)',
        "`docker start web` starts it",
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--label tier=none", "no running container matches --label tier=none"),
        ("--service none", "no running container matches --service none"),
        ("--pid 2147483647", "there is no process 2147483647"),
        ("--tid 2147483647", "there is no thread 2147483647"),
        ("--container-of 2147483647", "there is no process 2147483647"),
        ("-c web --container-pid 999", 'container "web" has no process 999'),
        ("--cgroup /no/such", 'there is no cgroup at "/no/such"'),
        ("--cgroup ../../../etc", 'there is no cgroup at "../../../etc"'),
        ("--unit no-such", 'no running systemd unit is named "no-such.service"'),
        ("-c web -F 10001", "10001 Hz is over pcd's limit of 10000 Hz"),
    ],
)
def test_what_cannot_be_had_fails(engine, pcctl, flags, cause):
    if "web" in flags:
        engine.start("web", "acts", "idle")
    assert pcctl.fail("profile", *flags.split())[0] == cause


@pytest.mark.parametrize(
    ("words", "cause", "hint"),
    [
        ("profile -c web -e cyles", 'unknown event "cyles"', 'did you mean "cycles"?'),
        ("profile -c web -e cpu-clock:z", 'unknown event modifier ":z"', "u, k, h"),
        ("profile -c web -e no:such", 'unknown tracepoint "no:such"', "available_events"),
        ("profile -c web -e cs,,faults", "is malformed", "{cycles,instructions}"),
        ("profile -c web -e cs -e cs", '"cs" is named twice', "name each once"),
        *(
            (f"profile -c web -d {text}", f'"{text}" is not a duration', "500ms")
            for text in ("ten", "-1", "5x", "1e3", "nan", "s", "1.2.3", "99999999999999h")
        ),
        ("profile -c web -F 0", '"0" is no value for --frequency', "from 1"),
        ("profile -c web -F 9 --period 9", "contradict", "only one"),
        ("profile -c web --stack-size 2M", "no value for --stack-size", "65528"),
        ("profile -c web -o a.xyz", "names no format", "--format"),
        ("profile -c web --format xml", 'unknown format "xml"', "folded"),
        ("profile --pid 1 --container-pid 1", "exactly one --container", "--pid"),
        ("profile --cgroup /x -i", "--no-inherit", "--pid"),
        ("profile --contianer web", "unknown flag --contianer", "did you mean --container?"),
        ("profile -c", "-c needs a value", "--help"),
        ("profile web", 'unexpected argument "web"', "--container web"),
        ("profile", "nothing to profile", "--container"),
        ("report", "no profile was named", ".pcprof"),
        ("porfile", 'unknown command "porfile"', 'did you mean "profile"?'),
        ("--host web ps", "not the address of a pcd", "unix://"),
    ],
)
def test_wrong_usage_exits_2(pcctl, words, cause, hint):
    said = pcctl.fail(*words.split(), status=2)
    assert cause in said[0]
    assert hint in said[1]


def test_an_unwritable_output_is_found_before_pcd_is_asked(daemon, new_client):
    read_only = 'mount -t tmpfs -o ro tmpfs "$PWD" && cd "$PWD" && exec "$@"'
    pcctl = new_client({"PCD_HOST": daemon.url})
    jailed = new_client(
        {"PCD_HOST": daemon.url}, prefix=["unshare", "-m", "sh", "-c", read_only, "-"]
    )
    (pcctl.folder / "folder.html").mkdir()
    for client, flags, cause in [
        (
            pcctl,
            ["-o", "ok.json", "-o", "absent/a.html"],
            "absent/a.html: No such file or directory",
        ),
        (pcctl, ["-o", "folder.html"], "folder.html: Is a directory"),
        (jailed, [], "Read-only file system"),
    ]:
        assert cause in client.fail("profile", "-c", "never-asked", "-d", "600", *flags)[0]
    assert "never-asked" not in daemon.log.read_text()
    assert [path.name for path in pcctl.folder.iterdir()] == ["folder.html"]


def test_a_failed_recording_leaves_an_existing_file_alone(pcctl):
    for name in ("a.pcprof", "a.html"):
        (pcctl.folder / name).write_text("precious")
    pcctl.fail("profile", "-c", "absent", "-o", "a.pcprof", "-o", "a.html")
    assert [path.read_text() for path in pcctl.folder.iterdir()] == ["precious"] * 2


@pytest.mark.parametrize(
    ("environment", "cause", "hint"),
    [
        ({}, "no container engine is running at unix:///var/run/docker.sock", "DOCKER_HOST"),
        ({"DOCKER_HOST": "unix:///run/absent"}, "is running at unix:///run/absent", "start Docker"),
        ({"DOCKER_HOST": "tcp://127.0.0.1:1"}, "not on a local Unix socket", "--host"),
        ({"PCD_HOST": "unix:///run/absent"}, "cannot connect to pcd at /run/absent", "start pcd"),
    ],
)
def test_no_engine_and_no_daemon(new_client, environment, cause, hint):
    pcctl = new_client({"XDG_RUNTIME_DIR": "/run", **environment}, prefix=hiding("/run"))
    for words in (["ps"], ["profile", "-c", "web"]):
        said = pcctl.fail(*words)
        assert cause in said[0]
        assert hint in said[1]


def test_a_plain_user_is_told_which_permission_is_missing(engine, daemon, plain_user):
    pid = engine.start("web", "split").pid
    for environment, words, cause in [
        ({"PCD_HOST": daemon.url}, ["ps"], "Permission denied"),
        ({"DOCKER_HOST": engine.url}, ["ps"], "no permission to use the container engine"),
        ({}, ["profile", "--container-of", pid], "no permission to sample"),
        ({}, ["profile", "--pid", pid], "no permission to sample"),
    ]:
        said = plain_user(environment).fail(*words)
        assert cause in said[0]
        assert "sudo" in said[1]


def test_a_plain_user_profiles_their_own_process_as_far_as_the_kernel_allows(
    plain_user, on_host, programs
):
    pcctl = plain_user({})
    pid = on_host(*NOBODY, programs / "split").pid
    paranoia = int(run("cat", "/proc/sys/kernel/perf_event_paranoid"))
    if paranoia > 2 and "no permission" in pcctl.run("profile", "-p", pid, "-d", "0.1").stderr:
        assert f"perf_event_paranoid is {paranoia}" in pcctl.fail("profile", "-p", pid)[0]
        return
    profile = pcctl.profile("--pid", pid)
    assert profile.share("_start;.*;inner") >= 0.99
    assert profile.json["event"].endswith(":u") == (paranoia >= 2)
