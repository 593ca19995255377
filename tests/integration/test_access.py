"""Who may see and profile what: scopes, levels, tokens, TLS, and `pcctl keygen`."""

import hashlib
import os
import socket
import ssl
import stat
import subprocess
from pathlib import Path

import pytest
from rig import PCD, processes, run, wait_for, wire
from rig.configured import ConfiguredDaemon, free_port, listed, token_section
from rig.programs import Client, hiding

SLOW = ["--cpus", "0.1"]
NAMESPACE = "--label=io.kubernetes.pod.namespace="
NO_PID = int(Path("/proc/sys/kernel/pid_max").read_text()) + 1
EVERYONE = {"web1", "web2", "vault"}
TOKENS = {
    "all": ("all", "probe"),
    "glob": ("container:web?", None),
    "label": ("label:zone=x", "trace"),
    "namespace": ("namespace:shop", None),
    "two": ("container:web1 namespace:bank", None),
    "none": ("container:web label:zone=X namespace:sho", None),
}


class Site:
    """One pcd, with a listener and a token of each kind."""

    def __init__(self, folder):
        self.folder = folder
        self.pcctl = Client(folder, {"HOME": str(folder), "XDG_CONFIG_HOME": f"{folder}/.config"})
        for keys in ("keys", "other-keys"):
            self.pcctl.succeed("keygen", keys, "--name", "127.0.0.1")
        self.ports = {name: free_port() for name in ("tls", "narrow", "plain")}
        self.urls = {
            "tls": f"tcp://127.0.0.1:{self.ports['tls']}",
            "narrow": f"tcp://127.0.0.1:{self.ports['narrow']}",
            "plain": f"tcp+plain://127.0.0.1:{self.ports['plain']}",
            "unix": f"unix://{folder}/web.sock",
        }
        pair = "cert = keys/cert.pem\nkey = keys/key.pem\n"
        narrow = "scope = container:web*\nlevel = sample\n"
        keys = {"tls": pair, "narrow": pair + narrow, "plain": "", "unix": narrow}
        text = "".join(f"[listen {n}]\naddress = {url}\n{keys[n]}" for n, url in self.urls.items())
        for name, (scope, level) in TOKENS.items():
            text += token_section(name, scope, level)
            (folder / name).write_text(f"secret-{name}\n")
        (folder / "pcd.conf").write_text(text)

    def way(self, listener, token=None):
        words = ["--host", self.urls[listener]]
        if self.urls[listener].startswith("tcp:"):
            words += ["--tls-ca", "keys/cert.pem"]
        return words + (["--token-file", token] if token else [])


@pytest.fixture(scope="module")
def fleet(shared_engine):
    def start(name, program, zone, namespace):
        flags = [*SLOW, f"--label=zone={zone}", NAMESPACE + namespace]
        return shared_engine.start(name, program, flags=flags)

    yield {
        "web1": start("web1", "split-a", "x", "shop"),
        "web2": start("web2", "split-b", "y", "shop"),
        "vault": start("vault", "split-c", "x", "bank"),
    }
    shared_engine.clear()


@pytest.fixture(scope="module")
def site(scratch, shared_engine, fleet):
    site = Site(scratch())
    with ConfiguredDaemon(site.folder, "--docker-host", shared_engine.url, listeners=4) as site.pcd:
        yield site
        site.pcctl.close()


@pytest.mark.parametrize(
    ("listener", "token", "expected"),
    [
        ("tls", "all", EVERYONE),
        ("tls", "glob", {"web1", "web2"}),
        ("tls", "label", {"web1", "vault"}),
        ("tls", "namespace", {"web1", "web2"}),
        ("tls", "two", {"web1", "vault"}),
        ("tls", "none", set()),
        ("plain", "label", {"web1", "vault"}),
        ("unix", None, {"web1", "web2"}),
        ("narrow", "all", {"web1", "web2"}),
        ("narrow", "label", {"web1"}),
    ],
)
def test_ps_shows_what_both_the_listener_and_the_token_allow(site, listener, token, expected):
    assert listed(site.pcctl, *site.way(listener, token)) == expected


@pytest.mark.parametrize("way", [("unix",), ("tls", "glob"), ("narrow", "all")], ids="-".join)
def test_a_target_outside_the_scope_fails_as_one_that_does_not_exist(site, fleet, way):
    vault = fleet["vault"]
    path = processes.cgroup_v2_path(vault.pid)
    for flag, hidden, absent in [
        ("-c", "vault", "quilt"),
        ("-c", "vaultt", "quiltt"),  # no "did you mean"
        ("-c", vault.id, "f" * 64),
        ("-c", vault.id[:12], "f" * 12),
        ("--label", "io.kubernetes.pod.namespace=bank", "io.kubernetes.pod.namespace=none"),
        ("--pid", vault.pid, NO_PID),
        ("--tid", vault.pid, NO_PID),
        ("--container-of", vault.pid, NO_PID),
        ("--pid", site.pcd.pid, NO_PID),
        ("--container-of", site.pcd.pid, NO_PID),
        ("--cgroup", path, path + "0"),
    ]:
        answers = [
            [
                line.replace(str(value), "*")
                for line in site.pcctl.fail("profile", *site.way(*way), flag, value, "-d", "50ms")
            ]
            for value in (hidden, absent)
        ]
        assert answers[0] == answers[1]


def test_guesses_come_from_inside_the_scope(site):
    assert '"vault"' in site.pcctl.fail("profile", *site.way("tls", "all"), "-c", "vaultt")[1]
    assert '"web1"' in site.pcctl.fail("profile", *site.way("tls", "two"), "-c", "web2")[1]


def test_a_hidden_name_does_not_shadow_a_visible_id_prefix(site, fleet, shared_engine):
    prefix = fleet["web1"].id[:10]
    shared_engine.docker("create", "--name", prefix, "workloads:1", "split")
    try:
        profile = site.pcctl.profile(*site.way("unix"), "-c", prefix, duration="50ms")
    finally:
        shared_engine.docker("rm", prefix)
    assert [c["name"] for c in profile.json["containers"]] == ["web1"]


@pytest.mark.parametrize(
    "flags",
    ["--all", "--label zone=x", "-c {id:.10}", "--pid {pid}", "--container-of {pid}"],
)
def test_a_target_inside_the_scope_is_profiled_alone(site, fleet, flags):
    words = flags.format(**vars(fleet["web1"])).split()
    profile = site.pcctl.profile(*site.way("narrow", "label"), *words, duration="300ms")
    assert profile.having("hot_") == {"hot_a"}
    assert [c["name"] for c in profile.json["containers"]] == ["web1"]


def test_a_later_start_is_followed_only_inside_the_scope(site, shared_engine):
    following = site.pcctl.start(*site.way("tls", "glob"), "--all")
    try:
        shared_engine.start("strongbox", "split-c", flags=SLOW)
        shared_engine.start("web3", "split", flags=SLOW)
        following.await_function("three_quarters", 5)
        profile = following.interrupt()
    finally:
        shared_engine.docker("rm", "-f", "strongbox", "web3")
    assert {c["name"] for c in profile.json["containers"]} == {"web1", "web2", "web3"}
    assert "hot_c" not in profile.names
    assert "strongbox" not in str(profile.json) + profile.screen


@pytest.mark.parametrize("event", ["cpu-clock:D", "r01c2", "sched:sched_switch", "no:such_one"])
@pytest.mark.parametrize("way", [("unix",), ("tls", "glob"), ("narrow", "all")], ids="-".join)
def test_level_sample_on_either_side_refuses_the_events_of_trace(site, way, event):
    cause, cure = site.pcctl.fail("profile", *site.way(*way), "-c", "web1", "-e", event)
    assert f'may not use the event "{event}"' in cause
    assert "level = trace" in cure


@pytest.mark.parametrize("token", ["label", "all"])
def test_level_trace_and_above_may_pin_an_event(site, token):
    words = [*site.way("tls", token), "-c", "web1", "-e", "cpu-clock:D"]
    assert site.pcctl.profile(*words, duration="300ms").having("hot_") == {"hot_a"}


def test_level_sample_counts_a_few_generic_events_on_a_bounded_number_of_threads(
    site, shared_engine
):
    words = ["stat", *site.way("unix"), "-d", "100ms", "--per-thread", "-c"]
    assert "task-clock" in site.pcctl.succeed(*words, "web1").stdout
    assert "level = trace" in site.pcctl.fail(*words, "web1", "-e", "software/config=2/")[1]
    sixteen = ",".join(["cs"] * 16)
    assert "more than 16" in site.pcctl.fail(*words, "web1", "-e", f"{sixteen},cs", status=2)[0]
    try:
        shared_engine.start("web-wide", "acts", "many-threads", "400").await_ready()
        assert "limit is 10000" in site.pcctl.fail(*words, "web-wide", "-e", sixteen)[0]
    finally:
        shared_engine.docker("rm", "-f", "web-wide")


def test_the_log_names_the_token_and_never_holds_its_text(site):
    site.pcctl.profile(*site.way("plain", "two"), "-c", "vault", duration="50ms")
    line = "pcd: token two (127.0.0.1): record container=vault: done after "
    wait_for(lambda: line in site.pcd.log.read_text(), "the log line")
    assert "secret-" not in site.pcd.log.read_text()


def shake_hands(site, newest):
    context = ssl.create_default_context(cafile=site.folder / "keys/cert.pem")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.maximum_version = newest
    with socket.create_connection(("127.0.0.1", site.ports["tls"])) as tcp:
        return context.wrap_socket(tcp, server_hostname="127.0.0.1")


def test_only_tls_1_3_is_spoken(site):
    with shake_hands(site, ssl.TLSVersion.TLSv1_3) as tls:
        assert (tls.version(), tls.recv(8)) == ("TLSv1.3", wire.MAGIC)
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        shake_hands(site, ssl.TLSVersion.TLSv1_2)


@pytest.mark.parametrize("is_tls", [True, False])
def test_pcd_itself_answers_nothing_without_a_token(site, schema, is_tls):
    if is_tls:
        sock = shake_hands(site, ssl.TLSVersion.TLSv1_3)
    else:
        sock = socket.create_connection(("127.0.0.1", site.ports["plain"]))
    frames = (schema.ClientFrame(hello={"version": 1}), schema.ClientFrame(list={}))
    sock.sendall(wire.MAGIC + b"".join(map(wire.framed, frames)))
    answers = dict(wire.Connection(schema, sock).frames())
    assert list(answers) == ["hello", "error"]
    assert "needs a token" in answers["error"].error.cause


CA, ALL = "--tls-ca keys/cert.pem", "--token-file all"
WRONG_WAYS = {
    "no token": (f"tcp://127.0.0.1:{{tls}} {CA}", "token", "--token-file"),
    "no token, plain": ("tcp+plain://127.0.0.1:{plain}", "token", "--token-file"),
    "no such token file": (f"tcp://127.0.0.1:{{tls}} {CA} --token-file gone", "gone", "token"),
    "wrong token": (
        f"tcp://127.0.0.1:{{tls}} {CA} --token-file other-keys/token",
        "does not know this token",
        "--token-file",
    ),
    "no certificate": (f"tcp://127.0.0.1:{{tls}} {ALL}", "cert", "--tls-ca"),
    "wrong certificate": (
        f"tcp://127.0.0.1:{{tls}} --tls-ca other-keys/cert.pem {ALL}",
        "not trusted",
        "other-keys/cert.pem must be",
    ),
    "not a certificate": (f"tcp://127.0.0.1:{{tls}} --tls-ca all {ALL}", "cert", "cert.pem"),
    "wrong host name": (f"tcp://localhost:{{tls}} {CA} {ALL}", "mismatch", "name"),
    "plain to TLS": (f"tcp+plain://127.0.0.1:{{tls}} {ALL}", "closed the connection", "tcp://"),
    "TLS to plain": (f"tcp://127.0.0.1:{{plain}} {CA} {ALL}", "TLS", "tcp+plain://"),
}


@pytest.mark.parametrize("case", WRONG_WAYS)
def test_a_wrong_way_in_gets_a_cause_and_a_cure(site, case):
    words, cause, cure = WRONG_WAYS[case]
    said, hint = site.pcctl.fail("ps", "--host", *words.format(**site.ports).split())
    assert cause in said
    assert cure in hint


@pytest.mark.parametrize(("name", "scheme"), [("localhost", "tcp"), ("127.0.0.1", "tcp+plain")])
def test_what_keygen_writes_works_as_it_says(
    new_client, scratch, shared_engine, fleet, name, scheme
):
    home, keys, port = scratch(), scratch() / "new/keys", free_port()
    pcctl = new_client({"HOME": str(home), "XDG_CONFIG_HOME": f"{home}/.config"})
    said = pcctl.succeed("keygen", keys, "--name", name, "--listen", f"{scheme}://127.0.0.1:{port}")
    url = f"{scheme}://{name}:{port}"
    for advice in (f"pcd --config {keys}/pcd.conf", f"~/.config/pcd/hosts/{name}/", url):
        assert advice in said.stderr
    token = (keys / "token").read_text().strip()
    assert token not in said.stdout + said.stderr + (keys / "pcd.conf").read_text()
    assert {stat.S_IMODE((keys / f).stat().st_mode) for f in ("key.pem", "token")} == {0o600}

    own = home / ".config/pcd/hosts" / name
    own.mkdir(parents=True)
    for file in ("cert.pem", "token"):
        (own / file).write_bytes((keys / file).read_bytes())
    engine = ["--docker-host", shared_engine.url]
    with ConfiguredDaemon(keys, *engine, prefix=hiding("/run"), listeners=2) as pcd:
        profile = pcctl.profile("--host", url, "-c", "vault", duration="300ms")
        assert profile.having("hot_") == {"hot_c"}
        assert listed(pcctl, "--host", f"unix:///proc/{pcd.pid}/root/run/pcd/pcd.sock") == EVERYONE


def test_a_tcp_listen_flag_takes_the_certificate_of_the_config(new_client, shared_engine, fleet):
    pcctl, url = new_client({}), f"tcp://127.0.0.1:{free_port()}"
    pcctl.succeed("keygen", ".", "--name", "127.0.0.1")
    with ConfiguredDaemon(pcctl.folder, "--listen", url, "--docker-host", shared_engine.url):
        words = ["--host", url, "--tls-ca", "cert.pem", "--token-file", "token"]
        assert listed(pcctl, *words) == EVERYONE


@pytest.mark.parametrize(
    ("name", "alternative", "url"),
    [
        ("node-1.example.com", "DNS:node-1.example.com", "tcp://node-1.example.com:7447"),
        ("192.0.2.1", "IP Address:192.0.2.1", "tcp://192.0.2.1:7447"),
        ("::1", "IP Address:0:0:0:0:0:0:0:1", "tcp://[::1]:7447"),
    ],
)
def test_keygen_names_the_host_and_its_default_port(new_client, name, alternative, url):
    pcctl = new_client({})
    pcctl.succeed("keygen", ".", "--name", name)
    names = run("openssl", "x509", "-in", pcctl.folder / "cert.pem", "-noout", "-text")
    assert f" {alternative}\n" in names
    config = (pcctl.folder / "pcd.conf").read_text()
    assert f"address = {url}\n" in config
    assert hashlib.sha256((pcctl.folder / "token").read_bytes().strip()).hexdigest() in config


@pytest.mark.parametrize("name", ["cert.pem", "key.pem", "token", "pcd.conf"])
def test_keygen_never_overwrites_and_then_writes_nothing(new_client, name):
    pcctl = new_client({})
    (pcctl.folder / name).write_text("mine")
    assert f"{name} exists" in pcctl.fail("keygen", ".", "--name", "node1")[0]
    assert {path.name: path.read_text() for path in pcctl.folder.iterdir()} == {name: "mine"}


def test_keygen_leaves_nothing_when_a_write_fails(new_client):
    pcctl = new_client({}, prefix=["prlimit", "--fsize=100"])
    assert "cannot write a/b/cert.pem" in pcctl.fail("keygen", "a/b", "--name", "node1")[0]
    assert not list(pcctl.folder.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        "keys",
        "--name node1",
        "keys more --name node1",
        "keys --name node1 --name node2",
        "keys --name tcp://node1",
        "keys --name node1:7447",
        "keys --name a,DNS:b",
        "keys --name 192.0.2.256",
        "keys --name node1 --listen 7447",
        "keys --name node1 --listen unix:///s",
    ],
)
def test_keygen_refuses_wrong_usage_before_it_writes(new_client, words):
    pcctl = new_client({})
    pcctl.fail("keygen", *words.split(), status=2)
    assert not list(pcctl.folder.iterdir())


def test_a_cgroup_named_after_a_container_does_not_pass_for_it(
    engine, scratch, new_client, on_host
):
    victim = engine.start("victim", "split")
    path = scratch() / "self"
    main = f"--listen=unix://{path}.main"
    on_host(
        PCD,
        main,
        f"--listen-self=unix://{path}",
        "--docker-host",
        engine.url,
        stderr=subprocess.DEVNULL,
    )
    wait_for(path.exists, "pcd to listen")
    parent = processes.cgroup_v2_mount() / f"pcdtest{os.getpid()}"
    for name in (victim.id, "f" * 64):
        (parent / name).mkdir(parents=True)
        enter = ["sh", "-c", f'echo $$ >{parent / name}/cgroup.procs && exec "$@"', "-"]
        impostor = new_client({"PCD_HOST": f"unix://{path}"}, prefix=enter)
        try:
            for words in (["ps"], ["profile", "--self"], ["profile", "-c", victim.id]):
                assert impostor.fail(*words)[0].endswith("pcd sees it in none")
        finally:
            (parent / name).rmdir()
            parent.rmdir()
