"""pcd.conf: what it refuses, how it may be written, its limits, and reloading it."""

import contextlib
import re
import stat
import subprocess
from pathlib import Path

import pytest
from rig import PCD, is_sanitized, processes, wait_for, wire
from rig.configured import ConfiguredDaemon, free_port, listed, token_section

TOKEN = token_section("ci", "all")
LONG_NAME = "n" * 60


def check(path):
    command = [PCD, "--config", path, "--check-config"]
    return subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)


def complaint(path):
    """Return the one line of cause and the one line of cure."""
    done = check(path)
    match = re.fullmatch(r"pcd: (.+)\nhint: (.+)\n", done.stderr)
    assert (done.returncode, done.stdout, bool(match)) == (1, "", True), done.stderr
    return match.groups()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[limits]\nfrequency = 99",
        "[listen a]\naddress = unix://{folder}/s\n[self]\naddress = unix://{folder}/self\n",
        token_section(LONG_NAME + "1", "all") + token_section(LONG_NAME + "2", "all"),
    ],
    ids=["empty", "no last newline", "listeners", "long names"],
)
def test_check_config_passes_a_good_file_and_opens_nothing(tmp_path, text):
    path = tmp_path / "pcd.conf"
    path.write_text(text.format(folder=tmp_path))
    done = check(path)
    assert (done.returncode, done.stderr) == (0, "pcd: the config is good\n")
    assert list(tmp_path.iterdir()) == [path]


MISTAKES = [
    ("[limits]\nfrequncy = 9", 2, 'unknown key "frequncy"', 'did you mean "frequency"'),
    ("[limits]\n\n# why\nzzz = 9", 4, 'unknown key "zzz" in [limits]', "man pcd"),
    ("[limits]\n[nonsense]", 2, "unknown section [nonsense]", "[token NAME]"),
    ("[]", 1, "unknown section []", "[token NAME]"),
    ("[listen]", 1, "needs a name", "[listen NAME]"),
    ("[listen Self]", 1, "other than self", "[listen NAME]"),
    ("[limits high]", 1, "takes no name", "[limits]"),
    ("frequency = 9", 1, "before any section", "[limits]"),
    ("\x01=", 1, "comes before any section", "[limits]"),
    ("[limits]\n\x01=", 2, '" in [limits]', "man pcd"),
    ("[limits]\nopening=", 2, 'unknown key "opening"', "man pcd"),
    ("[limits\nfrequency = 9", 1, "neither a section nor a setting", "key = value"),
    ("[limits]\nfrequency 9", 2, "neither a section nor a setting", "key = value"),
    ("[limits]\nfrequency =", 2, "has no value", "remove the line"),
    ("[limits]\nfrequency = 9\n[limits]\nFrequency = 8", 4, "already set on line 2", "keep one"),
    ("[limits]\nconnections = 0", 2, '"0" is not a whole number', "digits"),
    ("[limits]\nfrequency = 10,000", 2, '"10,000" is not a whole number', "digits"),
    ("[limits]\nhandshake = soon", 2, "not a duration", "5s"),
    ("[limits]\nworker-memory = 512", 2, "at least 256M", "512M"),
    ("[limits]\nframe-size = 2M", 2, "a size from 4K to 1M", "64K"),
    ("[limits]\nstall = 1s", 2, "at least 3s", "30s"),
    ("[limits]\nworker-files = 3", 2, "at least 64", "digits"),
    ("[pcd]\ndocker-host = tcp://127.0.0.1:1", 2, "Unix socket", "unix://"),
    ("[self]\naddress = tcp://127.0.0.1:1", 2, "Unix socket", "unix://"),
    ("[listen a]\naddress = 127.0.0.1:1", 2, "not an address", "tcp://HOST:PORT"),
    ("[listen a]\nlevel = root", 2, '"root" is not a level', "sample, trace or probe"),
    ("[listen a]\nscope = all web", 2, '"web" is not a scope', "container:GLOB"),
    ("[listen a]\nscope = label:tier", 2, "not a scope", "label:KEY=VALUE"),
    ("[listen a]\nscope = container:a, container:b", 2, "not a scope", "spaces between"),
    ("[listen a]\nscope = " + "all " * 99, 2, "longer than", "repeat its key"),
    ("[listen a]\ncert = gone.pem", 2, "gone.pem: No such file", "config's folder"),
    ("[listen a]\nkey = .", 2, "not a file", "PEM"),
    ("\n[listen a]\naddress = tcp+plain://127.0.0.1", 2, "needs a [token]", "keygen"),
    ("[listen a]\naddress = tcp://127.0.0.1\n" + TOKEN, 1, "needs a cert and a key", "keygen"),
    ("[listen a]\naddress = unix:///s\ncert = pcd.conf", 1, "is not encrypted", "tcp://"),
    ("[listen a]\ncert = pcd.conf\nkey = pcd.conf", 1, "not a PEM certificate", "keygen"),
    ("[token a]\nscope = all", 1, "lacks its sha256", "sha256 ="),
    ("[token a]\nsha256 = " + "0" * 64, 1, "lacks its scope", "scope ="),
    ("[token a]\nsha256 = hunter2", 2, "not 64 hexadecimal digits", "sha256sum"),
    (TOKEN + TOKEN.replace("[token ci]", "[token b]"), 4, "same sha256 as [token ci]", "its own"),
]


@pytest.mark.parametrize(("text", "line", "cause", "cure"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_gets_its_file_its_line_and_a_cure(tmp_path, text, line, cause, cure):
    path = tmp_path / "pcd.conf"
    path.write_text(text)
    said, hint = complaint(path)
    assert said.startswith(f"{path}:{line}: ")
    assert cause in said
    assert cure in hint
    assert "hunter2" not in said


def test_a_file_that_is_no_config_is_refused(tmp_path):
    (tmp_path / "wide").write_text("[limits]\n", encoding="utf-16")
    assert complaint(tmp_path / "wide")[1] == "save the file as UTF-8"
    assert "No such file" in complaint(tmp_path / "gone")[0]
    assert "Is a directory" in complaint(tmp_path)[0]


def test_a_config_too_large_to_start_with_fails_the_check(tmp_path):
    (tmp_path / "pcd.conf").write_text("".join(token_section(n, "all") for n in range(4000)))
    assert "more than 92 KiB" in complaint(tmp_path / "pcd.conf")[0]


def test_a_key_must_belong_to_its_certificate(new_client):
    pcctl = new_client({})
    for folder in "ab":
        pcctl.succeed("keygen", folder, "--name", "node1")
    (pcctl.folder / "b/key.pem").replace(pcctl.folder / "a/key.pem")
    assert "not that cert's" in complaint(pcctl.folder / "a/pcd.conf")[0]


@pytest.fixture(scope="module")
def containers(shared_engine):
    for name in ("Web", "web", "db"):
        shared_engine.start(name, "acts", "idle", flags=[f"--label=Name={name}"])
    yield
    shared_engine.clear()


class Site:
    """A folder with a config, and a client for its Unix socket."""

    def __init__(self, folder, engine, new_client):
        self.folder = folder
        self.path = folder / "pcd.sock"
        self.pcctl = new_client({"PCD_HOST": f"unix://{self.path}"})
        self.start = (
            f"[pcd]\ndocker-host = {engine.url}\n[listen main]\naddress = unix://{self.path}\n"
        )
        self.tcp = f"tcp+plain://127.0.0.1:{free_port()}"
        self.tcp_section = f"[listen lan]\naddress = {self.tcp}\n"

    def serve(self, rest, *words, rewrite=str):
        text = self.start + rest
        (self.folder / "pcd.conf").write_bytes(rewrite(text).encode())
        return ConfiguredDaemon(
            self.folder, *words, listeners=1 if words else text.count("://") - 1
        )

    def with_token(self, name):
        (self.folder / name).write_text(f"secret-{name}\n")
        return ["--host", self.tcp, "--token-file", self.folder / name]


@pytest.fixture
def site(scratch, shared_engine, new_client, containers):
    return Site(scratch(), shared_engine, new_client)


def shouted(text):
    """Raise the case of all but paths, container names and labels."""
    words = r"^\[.*|^[\w-]+(?= =)|\b(?:unix|tcp\+plain|container|label):|sample|\b[0-9a-f]{64}\b"
    return re.sub(words, lambda match: match[0].upper(), text, flags=re.MULTILINE)


STYLES = {
    "plain": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "case": shouted,
    "indented": lambda text: re.sub(r"(?m)^(?=\w)", " \t", text),
    "spaces": lambda text: re.sub(r"[ \]\n]", r" \t\g<0>", text).replace("[", " [ "),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").replace("\n", "\u00a0\n"),
    "tight": lambda text: text.replace(" = ", "=").rstrip(),
    "comments": lambda text: text.replace("\n", " # a = b\n\n; [c]\n"),
}


@pytest.mark.parametrize("style", STYLES)
def test_a_file_means_the_same_however_it_was_saved(site, style):
    rest = (
        f"scope = container:Web container:x\nscope = label:Name=db\nlevel = sample\n"
        f"{site.tcp_section}{token_section('ci', 'container:web')}[limits]\nfrequency = 50\n"
    )
    with site.serve(rest, rewrite=STYLES[style]):
        assert listed(site.pcctl) == {"Web", "db"}
        assert listed(site.pcctl, *site.with_token("ci")) == {"web"}
        assert "limit of 50 Hz" in site.pcctl.fail("profile", "-c", "db", "-F", 51)[0]
        assert "may not" in site.pcctl.fail("profile", "-c", "db", "-e", "cpu-clock:D")[0]


def test_the_self_section_opens_a_socket_to_all_that_serves_only_containers(site):
    path = site.folder / "self.sock"
    with site.serve(f"[self]\naddress = unix://{path}\n"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o666
        assert "only the caller's own" in site.pcctl.fail("ps", "--host", f"unix://{path}")[0]


def test_flags_win_over_the_file(site, shared_engine):
    other = f"unix://{site.folder}/other.sock"
    words = ["--listen", other, "--docker-host", shared_engine.url]
    with site.serve("scope = container:db\n", *words, rewrite=lambda t: t.replace("docker.s", "x")):
        assert listed(site.pcctl, "--host", other) == {"Web", "web", "db"}
        assert not site.path.exists()


def test_the_frequency_limit_bounds_rates_periods_and_the_default(site, schema):
    with site.serve("[limits]\nfrequency = 200\n"):
        assert site.pcctl.fail("profile", "-c", "db", "-F", 201)[1] == "use -F 200 or less"
        by_period = ["profile", "-c", "db", "-e", "cpu-clock", "--period"]
        assert site.pcctl.fail(*by_period, 4_999_999)[1] == "use --period 5000000 or more"
        site.pcctl.succeed(*by_period, 5_000_000, "-d", "50ms")
        frames = wire.Connection.to(schema, site.path).record("db", duration_ns=10**7).frames()
        (segment,) = (frame.segment for kind, frame in frames if kind == "segment")
        assert segment.series[0].frequency_hz == 200


def test_the_connection_limit_refuses_one_more_until_one_leaves(site, schema):
    rest = f"{site.tcp_section}{TOKEN}[limits]\nconnections = 2\n"
    with site.serve(rest), contextlib.ExitStack() as stack:
        for _ in range(2):
            held = stack.enter_context(wire.Connection.to(schema, site.path).socket)
            assert held.recv(8) == wire.MAGIC
        assert "limit of 2 connections" in site.pcctl.fail("ps")[0]
        assert "limit of 2 connections" in site.pcctl.fail("ps", *site.with_token("ci"))[0]
        held.close()
        wait_for(lambda: site.pcctl.run("ps").returncode == 0, "room for a connection")


def test_the_handshake_limit_ends_a_silent_connection(site, schema):
    with site.serve("[limits]\nhandshake = 100ms\n"):
        assert "within 0.1 s" in wire.Connection.to(schema, site.path).error().cause


def test_a_frame_over_the_limit_is_refused_by_its_header_while_others_are_served(site, schema):
    with site.serve("[limits]\nframe-size = 4K\n"):
        connection = wire.Connection.to(schema, site.path).greet()
        connection.socket.sendall((4097).to_bytes(4, "big"))
        assert "4097 bytes is over the limit of 4096" in connection.error().cause
        assert listed(site.pcctl) == {"Web", "web", "db"}


def test_recordings_are_limited_for_each_caller_and_in_all(site):
    tokens = token_section("a", "all") + token_section("b", "all")
    limits = "[limits]\nrecordings = 2\nrecordings-per-caller = 1\n"
    pcctl = site.pcctl
    with site.serve(site.tcp_section + tokens + limits):
        first = pcctl.start("-c", "db")
        assert "1 are running, 1 of them yours" in pcctl.fail("profile", "-c", "db")[0]
        second = pcctl.start("-c", "db", *site.with_token("a"))
        third = ["profile", "-c", "db", "-d", "50ms", *site.with_token("b")]
        assert "2 are running, 0 of them yours" in pcctl.fail(*third)[0]
        first.interrupt()
        pcctl.succeed(*third)
        second.interrupt()


def test_a_worker_runs_under_the_limits_on_memory_and_files(site):
    with site.serve("[limits]\nworker-memory = 256M\nworker-files = 64\n") as pcd:
        recording = site.pcctl.start("-c", "db")
        (worker,) = processes.named(pcd.pid, "pcd-worker")
        limits = Path(f"/proc/{worker}/limits").read_text()
        recording.interrupt()
    assert re.search(r"Max open files +64 +64 ", limits)
    if not is_sanitized():  # the sanitizers reserve terabytes
        assert re.search(rf"Max address space +{256 << 20} ", limits)


def test_a_reload_changes_scopes_tokens_and_limits_and_spares_a_recording(site):
    pcctl = site.pcctl
    with site.serve(
        "scope = container:db\n" + site.tcp_section + token_section("old", "all")
    ) as pcd:
        recording = pcctl.start("-c", "db")
        assert listed(pcctl, *site.with_token("old")) == {"Web", "web", "db"}
        assert "token" in pcctl.fail("ps", *site.with_token("new"))[0]

        rest = site.tcp_section + token_section("new", "container:Web") + "[limits]\nfrequency = 7"
        assert "reloaded" in pcd.reload(site.start + "scope = container:web\n" + rest)
        assert listed(pcctl) == {"web"}
        assert listed(pcctl, *site.with_token("new")) == {"Web"}
        assert "does not know this token" in pcctl.fail("ps", *site.with_token("old"))[0]
        assert "limit of 7 Hz" in pcctl.fail("profile", "-c", "web", "-F", 8)[0]
        assert recording.process.poll() is None
        recording.interrupt()


def test_a_bad_file_keeps_the_whole_old_config(site):
    with site.serve("scope = container:db\n") as pcd:
        said = pcd.reload(site.start + "scope = all\nlevel = high\n")
        assert f"keeping the old config: {pcd.config}:6: " in said
        assert listed(site.pcctl) == {"db"}


def test_a_listener_that_loses_its_section_refuses_everyone(site):
    with site.serve("scope = container:db\n") as pcd:
        assert "reloaded" in pcd.reload(site.start.replace("[listen main]", "[listen renamed]"))
        assert "no longer has this listener" in site.pcctl.fail("ps")[0]


def test_a_reload_renews_the_certificate(site):
    url = site.tcp.replace("+plain", "")
    for folder in ("old", "new"):
        site.pcctl.succeed("keygen", site.folder / folder, "--name", "127.0.0.1")
    rest = f"[listen lan]\naddress = {url}\ncert = old/cert.pem\nkey = old/key.pem\n{TOKEN}"
    words = [*site.with_token("ci")[2:], "--host", url, "--tls-ca", site.folder / "new/cert.pem"]
    with site.serve(rest) as pcd:
        assert "certificate" in site.pcctl.fail("ps", *words)[0]
        pcd.reload(site.start + rest.replace("old/", "new/"))
        assert listed(site.pcctl, *words) == {"Web", "web", "db"}


def test_a_listener_that_no_socket_stands_behind_is_refused(scratch):
    folder = scratch()
    text = f"[listen a]\naddress = unix://{folder}/s\n[listen b]\nscope = container:web\n"
    (folder / "pcd.conf").write_text(text)
    command = [PCD, "--config", folder / "pcd.conf"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert (done.returncode, 'no socket for the listener "b"' in done.stderr) == (1, True)
