"""The server of `pcctl web`: its guards, its files and its recordings."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest
from rig import PCCTL, ROOT, processes, run, wait_for
from rig.programs import NOBODY, Client, Profile
from rig.web import Web, fetch, silent_host

SAMPLE = ROOT / "tests/samples/v1.pcprof"
ROUTES = re.findall(r'\{"(GET|POST)", "([^"]+)"', (ROOT / "client/web/server/site.c").read_text())
CALLS = [(method, path) for method, path in ROUTES if path.startswith("/api/")]


@pytest.fixture(scope="module")
def web(scratch):
    """A server with one file open, whose host does not exist."""
    folder = scratch()
    server = Web(Client(folder, {"PCD_HOST": f"unix://{folder}/absent"}), "--no-open", SAMPLE)
    yield server
    server.interrupt()


@pytest.fixture
def alone(new_client, scratch):
    return new_client({"PCD_HOST": f"unix://{scratch()}/absent"})


def test_it_listens_on_loopback_with_a_new_token_each_time(web, alone):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}", web.url)
    assert f"0100007F:{web.parts.port:04X} 00000000:0000 0A" in run("cat", "/proc/net/tcp")
    other = Web(alone, "--no-open")
    assert other.token != web.token
    assert "plain HTTP" not in other.interrupt()


def test_other_commands_do_not_load_the_http_library():
    assert not re.search("microhttpd|gnutls", run("readelf", "--dynamic", PCCTL))


def test_nothing_is_served_without_the_token(web):
    assert len(CALLS) >= 9
    near = web.token[:-1] + ("1" if web.token.endswith("0") else "0")
    for method, path in [*ROUTES, ("GET", "/absent")]:
        assert web.ask(method, path).status == 403
        for wrong in ("", near, web.token[:-1], web.token + "0"):
            reply = web.ask(method, f"{path}?id=1&token={wrong}&ticket={wrong}")
            assert (reply.status, b"token is missing or wrong" in reply.body) == (403, True)
            assert web.ask(method, path, {"Authorization": f"Bearer {wrong}"}).status == 403


def test_the_cookie_and_the_link_open_the_page_but_no_data(web):
    first = web.ask("GET", f"/?token={web.token}")
    assert web.token.encode() in first.body
    cookie, *attributes = first.headers["Set-Cookie"].split("; ")
    assert web.token not in cookie
    assert "HttpOnly" in attributes
    for method, path in ROUTES:
        reply = web.ask(method, path, {"Cookie": cookie})
        assert reply.status == (403 if (method, path) in CALLS else 200)
        assert web.token.encode() not in reply.body
    for method, path in CALLS:
        assert web.ask(method, f"{path}?token={web.token}").status == 403


def test_every_reply_has_the_protective_headers(web):
    download = web.call("GET", "profile", id=1, format="html")
    assert download.headers["Content-Type"] == "application/octet-stream"
    for reply in (web.ask("GET", "/"), web.ask("GET", "/", web.bearer), download):
        policy = reply.headers["Content-Security-Policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cache-Control"] == "no-store"
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_foreign_host_is_refused_and_a_forwarded_port_is_not(web):
    def status(host):
        return web.ask("GET", "/api/profiles", {**web.bearer, "Host": host}).status

    own = ["localhost", "LOCALHOST:9", "127.0.0.1:8080", "[::1]:8080"]
    assert {status(host) for host in own} == {200}
    foreign = [
        f"other.test:{web.parts.port}",
        "localhost.other.test",
        "127.0.0.1.other.test",
        "localhost:80@other.test",
        "[::1].other.test",
        "192.0.2.1",
        "",
    ]
    assert {status(host) for host in foreign} == {403}


def test_a_foreign_origin_is_refused(web):
    def status(origin):
        headers = {**web.bearer, "Host": "localhost:8080", "Origin": origin}
        return web.ask("POST", "/api/hosts", headers).status

    assert status("http://localhost:8080") == 200
    foreign = ["http://other.test", "http://localhost:8081", "http://localhost:80800", "null", ""]
    assert {status(origin) for origin in foreign} == {403}


def test_no_request_names_a_path(web, scratch):
    secret = scratch() / "secret.pcprof"
    shutil.copy(SAMPLE, secret)
    for target in (secret, f"/../..{secret}", f"/page.js/%2e%2e/..{secret}", f"/api/..{secret}"):
        assert web.ask("GET", str(target), web.bearer).status == 404
    for name in (secret, f"../..{secret}", SAMPLE.name, "-1", "1x", ""):
        assert web.call("GET", "profile", id=name).status == 404
        assert web.call("GET", "compare", base=1, new=name).status in (400, 404)
    assert web.call("GET", "profile", id=1, format=secret).status == 400

    planted = secret.with_name("planted")
    upload = web.call("POST", "upload", SAMPLE.read_bytes(), name=planted).json["id"]
    assert web.call("POST", "close", id=upload).status == 200
    for name in (f"../..{planted}", f"--output={planted}", f"$(touch {planted})"):
        entry = web.await_state(web.order(name).json["id"], "failed")
        assert re.fullmatch(r"\w[\w.-]+\.pcprof", entry["name"])
        assert "cannot connect" in entry["error"]["message"]
    assert list(secret.parent.iterdir()) == [secret]
    assert not list(web.client.folder.iterdir())


def test_a_malformed_order_is_refused(web):
    good = {"hosts": [0], "containers": ["api"]}
    changes = [
        {"hosts": [1]},
        {"hosts": [-1]},
        {"hosts": ["unix:///elsewhere"]},
        {"hosts": []},
        {"containers": []},
        {"containers": [7]},
        {"containers": ["a\0b"]},
        {"duration": "soon"},
        {"code": "no"},
        {"command": ["true"]},
    ]
    before = web.entries()
    for body in ("", "[", "[]", *(json.dumps(good | change) for change in changes)):
        assert web.call("POST", "record", body).status == 400, body
    assert web.entries() == before


def test_bodies_are_bounded(web):
    most = web.call("GET", "profiles").json["max_upload_bytes"]
    for path, size in (("/api/upload", most + 1), ("/api/record", 1 << 20), ("/api/stop", 1)):
        reply = web.ask("POST", path, {**web.bearer, "Content-Length": str(size)})
        assert (reply.status, "larger than" in reply.message) == (413, True)
    with socket.create_connection(("127.0.0.1", web.parts.port)) as peer:
        head = f"Host: localhost\r\nAuthorization: Bearer {web.token}\r\nTransfer-Encoding: chunked"
        peer.sendall(f"POST /api/upload HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert peer.makefile().readline().split()[1] == "411"


def test_connections_are_bounded_and_it_recovers(web):
    def n_sockets():
        return sum("socket:" in str(name) for name in processes.open_files(web.process.pid))

    idle = [socket.create_connection(("127.0.0.1", web.parts.port)) for _ in range(200)]
    wait_for(lambda: n_sockets() > 128, "the connections to be taken")
    assert n_sockets() == 129
    for peer in idle:
        peer.close()
    assert web.call("GET", "profiles").status == 200


def test_a_bad_upload_gets_a_clear_message_and_a_cut_one_is_read(web, saved):
    whole = saved.path.read_bytes()
    bad = {
        b"": "is empty",
        b"\x7fELF" + bytes(200): "not a .pcprof",
        whole[:12] + whole[12:][::-1]: "damaged",
        whole[:8] + b"\0\0\0\x63" + whole[12:]: "version 99",
    }
    before = web.entries()
    for content, words in bad.items():
        reply = web.call("POST", "upload", content, name="mine.pcprof")
        assert reply.status == 422
        assert "mine.pcprof" in reply.message
        assert words in reply.message
    assert web.entries() == before

    cut = web.call("POST", "upload", whole[: len(whole) - 40]).json["id"]
    report = web.call("GET", "profile", id=cut, format="json").json
    assert "cut_short" in {warning["code"] for warning in report["warnings"]}
    assert 0 < report["total"] <= saved.json["total"]


def test_each_download_is_what_report_writes(web, alone):
    formats = web.call("GET", "profiles").json["formats"]
    assert {"pcprof", "html", "folded", "pprof", "json"} <= {each["name"] for each in formats}
    for each in formats:
        path = alone.folder / f"out{each['extension']}"
        alone.succeed("report", SAMPLE, "-o", path)
        assert web.call("GET", "profile", id=1, format=each["name"]).body == path.read_bytes()


def test_a_profile_can_come_from_a_pipe(alone):
    with subprocess.Popen(["cat", SAMPLE], stdout=subprocess.PIPE) as cat:
        server = Web(alone, "--no-open", "-", stdin=cat.stdout)
    expected = SAMPLE.with_suffix(".folded").read_bytes()
    for _ in range(2):
        assert server.call("GET", "profile", id=1, format="folded").body == expected
    server.interrupt()


def test_a_bad_start_says_why(web, alone):
    cause, hint = alone.fail("web", "--port", web.parts.port)
    assert "Address already in use" in cause
    assert "--port" in hint
    assert "70000" in alone.fail("web", "--port", 70000, status=2)[0]
    assert "cannot open absent.pcprof" in alone.fail("web", "absent.pcprof")[0]
    assert f"cannot read {PCCTL}" in alone.fail("web", PCCTL)[0]


def test_beyond_loopback_it_warns_and_answers_to_addresses_but_not_to_foreign_names(new_client):
    network = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    client = new_client({}, prefix=network)
    assert "an address of this machine" in client.fail("web", "--bind", "192.0.2.1")[1]
    server = Web(client, "--no-open", "--bind", "0.0.0.0", "--port", 8080)

    def status(host):
        inside = ["nsenter", "--net", "--target", server.process.pid]
        return fetch(inside, server.url, host).split()[0]

    hosts = ["localhost:9090", "192.0.2.7:9090", "other.test:8080"]
    assert [status(host) for host in hosts] == ["200", "200", "403"]
    assert "plain HTTP" in server.interrupt()


def test_under_sudo_the_browser_is_the_users_and_its_url_is_useless_to_others(new_client, scratch):
    folder = scratch()
    folder.chmod(0o777)
    opener, told = folder / "xdg-open", folder / "told"
    opener.write_text(f'#!/bin/sh\necho "$(id -u) $(id -G) ${{SECRET:-none}} $1" >>{told}\n')
    opener.chmod(0o755)
    desktop = {"PATH": f"{folder}:/usr/bin:/bin", "DISPLAY": ":77", "SECRET": "root's"}
    as_root = Web(new_client({**desktop, "SUDO_UID": "0"}))
    told_not_to = Web(new_client({**desktop, "SUDO_UID": "65534"}), "--no-open")
    server = Web(new_client({**desktop, "SUDO_UID": "65534"}))
    wait_for(lambda: told.exists() and told.read_text(), "the browser")
    *identity, url = told.read_text().split()
    assert identity == ["65534", "65534", "none"]
    assert url.startswith(f"http://{server.parts.netloc}/")
    assert server.token not in url

    assert fetch([], url).startswith("403")
    assert server.token in fetch(NOBODY, url)
    assert fetch(NOBODY, url).startswith("403")
    for each in (as_root, told_not_to, server):
        each.interrupt()
    assert len(told.read_text().splitlines()) == 1


def test_a_silent_host_stalls_nothing_and_ctrl_c_keeps_the_recording(
    engine, daemon, pcctl, scratch
):
    engine.start("api", "split", flags=["--cpus", "0.5"])
    with silent_host(scratch() / "silent") as silent:
        server = Web(pcctl, "--no-open", "--host", silent, "--host", daemon.url)
        stuck = server.order("api", duration="0").json["id"]
        server.call("POST", "hosts")
        wait_for(lambda: server.call("GET", "hosts").json["hosts"][1]["containers"], "the list")
        quiet, working = server.call("GET", "hosts").json["hosts"]
        assert (quiet["containers"], working["containers"][0]["name"]) == ([], "api")
        server.call("POST", "stop", id=stuck)
        server.await_state(stuck, "failed")

        live = server.order("api", hosts=[1], duration="0", note="-o x").json["id"]
        entry = server.await_state(live, "recording")
        assert server.call("POST", "close", id=live).status == 400

        def so_far():
            return server.call("GET", "profile", id=live, format="json").json["total"]

        wait_for(lambda: so_far() > 100, "samples")
        seen = so_far()
        children = processes.descendants(server.process.pid)
        log = server.interrupt()
    assert f"Wrote: {entry['name']}" in log
    assert [path.name for path in pcctl.folder.iterdir()] == [entry["name"]]
    profile = Profile(pcctl, pcctl.folder / entry["name"])
    assert profile.json["total"] >= seen
    assert "three_quarters" in profile.names
    assert "cut_short" not in profile.warnings
    assert not [pid for pid in children if os.path.exists(f"/proc/{pid}")]


def test_a_comparison_is_what_diff_writes(alone):
    names = ["a1.folded", "a2.folded", "b1.folded", "b2.folded"]
    for name, weight in zip(names, (5000, 5020, 7000, 7030), strict=True):
        (alone.folder / name).write_text(f"main;parse {weight}\nmain;render 5000\n")
    server = Web(alone, "--no-open", *names)
    sides = [f"--{'base' if name[0] == 'a' else 'new'}={name}" for name in names]
    for work in ("10,20", "10,11,12,13"):
        alone.succeed("diff", *sides, "--work", work, "-o", "diff.html")
        reply = server.call("GET", "compare", base="1,2", new="3,4", work=work, format="html")
        assert reply.body == (alone.folder / "diff.html").read_bytes()
    for wrong in ({"work": "1,2,3"}, {"work": "x"}, {"base": "1,1"}, {"format": "folded"}):
        assert server.call("GET", "compare", **{"base": 1, "new": 3, **wrong}).status == 400
    server.interrupt()
