"""`pcctl push`, against a local store with its faults injected."""

import os
import signal
import stat
import time

import pytest
from rig import push as rig_push
from rig import run, scripted, wait_for
from rig.programs import Daemon
from rig.push import HANG, HANG_UP, START_S, Push

bench, store = rig_push.bench, rig_push.store

SECRET = "s3cr3t-t0ken"
# An answer after which a push that is ending has no reason to wait.
NOT_TODAY = (503, {"Retry-After": 600}, b"")
OTLP_KEYS = {
    "service_name": "service.name",
    "container": "container.name",
    "image": "container.image.name",
    "pod": "k8s.pod.name",
    "namespace": "k8s.namespace.name",
    "host": "host.name",
}


def put(client, name, content):
    (client.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize(
    ("protocol", "given", "path"),
    [
        ("pyroscope", "", "/ingest"),
        ("pyroscope", "/a/ingest/", "/a/ingest"),
        ("otlp", "/", "/v1development/profiles"),
        ("otlp", "/v1development/profiles", "/v1development/profiles"),
    ],
)
def test_each_container_gets_its_own_stacks_and_labels(bench, store, protocol, given, path):
    said = bench.run(
        *("--protocol", protocol, "--tag", "env=prod eu"),
        url=store.open().url + given,
        count=2,
        script=scripted.SHOP,
        pod="shop-0",
        pod_namespace="live",
    )
    assert (bench.request.frequency_hz, bench.request.segment_ns) == (19, 10 * 10**9)
    assert ("experimental" in said and "1.10" in said) == (protocol == "otlp")
    assert {request.path for request in store.taken} == {path}
    assert sorted(store.seconds()) == [0, 0, 1, 1]
    keys = OTLP_KEYS if protocol == "otlp" else {}
    for profile in (request.profile for request in store.taken):
        name = profile.labels[keys.get("container", "container")]
        labels = {"service_name": name, "container": name, "image": f"shop/{name}:1"}
        labels |= {"pod": "shop-0", "namespace": "live", "host": "node1", "env": "prod eu"}
        assert profile.labels == {keys.get(key, key): value for key, value in labels.items()}
        assert profile.duration_ns == 10**9
        assert profile.stacks == {
            stack.removeprefix(f"{name};").removesuffix("_[k]"): count * scripted.PERIOD_NS
            for stack, count in scripted.SHOP_FOLDED.items()
            if stack.startswith(f"{name};")
        }


def test_a_name_cannot_break_out_of_its_label(bench, store):
    store.open()
    odd = "x,host=evil}{&from=1#\x1b[2J\n"
    bench.run(script=scripted.hostile_script()[:1], image=odd, pod="p" * 5000)
    labels = store.taken[0].profile.labels
    assert labels.keys() == {"service_name", "container", "image", "pod", "host"}
    assert labels["host"] == "node1"
    assert labels["image"].startswith("x_host_evil__&from_1#")
    assert not set("".join(labels.values())) & set("\x1b\x9b\u202e\r\n")
    assert labels["pod"] == "p" * 512

    bench.run("--tag", "service_name=shop", "--tag", "host=rack-7")
    labels = store.taken[1].profile.labels
    assert (labels["service_name"], labels["container"], labels["host"]) == (
        "shop",
        "api",
        "rack-7",
    )


def test_the_replicas_of_a_pod_are_one_service(bench, store):
    store.open()
    for pod in ("shop-0", "shop-1"):
        bench.run(name=f"live/{pod}/api", pod=pod, pod_namespace="live")
        labels = store.taken[-1].profile.labels
        assert [labels[key] for key in ("service_name", "container", "pod")] == [
            "live.api",
            "api",
            pod,
        ]


def test_a_real_container_is_pushed_across_a_restart_of_pcd(engine, own_daemon, store):
    daemon, pcctl = own_daemon()
    words = ["--label", "tier=web", "--url", store.open().url, "--interval", "1s", "-F", 199]
    push = Push(pcctl, *words)
    push.await_words("Pushing to")
    engine.start("api", "split", flags=["--label", "tier=web"])

    def await_profile(since):
        def found():
            profiles = [request.profile for request in store.taken[since:]]
            return [p for p in profiles if any("three_quarters" in stack for stack in p.stacks)]

        return wait_for(found, "a profile")[0]

    profile = await_profile(0)
    assert profile.labels == {
        "service_name": "api",
        "container": "api",
        "image": "workloads:1",
        "host": os.uname().nodename,
    }
    assert abs(profile.start_ns - time.time_ns()) < 120 * 10**9

    daemon.stop()
    push.await_words("not recording")
    successor = Daemon(daemon.path.parent, engine.url)
    try:
        push.await_words("again, after a gap")
        await_profile(len(store.taken))
        push.process.terminate()
        said = push.finish()
        assert said.endswith(f"Sent {len(store.taken)} profiles\n")
    finally:
        successor.stop()


def test_sigterm_sends_the_interval_that_has_begun(bench, store):
    store.open()
    push = bench.start()
    bench.pcd.segments(1)
    push.await_words("Pushing to")
    push.process.terminate()
    assert bench.pcd.receive().WhichOneof("body") == "stop"
    bench.pcd.end("STOPPED")
    assert push.finish().endswith("Sent 1 profile\n")
    assert store.seconds() == [0]


def test_what_came_before_pcd_died_is_sent_and_an_older_pcd_is_asked_for_less(bench, store):
    store.open()
    push = bench.start()
    assert bench.request.standing
    bench.pcd.segments(1)
    assert bench.pcd.accept(features=()).standing
    assert not bench.pcd.accept(features=()).standing
    bench.pcd.segments(1, step_s=5)
    bench.pcd.send(warning={"code": "x", "message": "look\x1b[2J", "hint": "a cure"})
    bench.pcd.send(batch={"lost": 7})
    bench.pcd.end()
    said = push.finish()
    assert sorted(store.seconds()) == [0, 5]
    for words in (
        "closed the connection",
        "too old",
        "hint: a cure",
        "7 samples of node1 were lost",
    ):
        assert words in said
    assert "\x1b" not in said


def test_a_store_that_is_down_gets_everything_once_it_is_up(bench, store):
    push = bench.start()
    bench.pcd.segments(5)
    push.await_words("cannot reach the store")
    store.open(HANG_UP)
    bench.pcd.end()
    said = push.finish()
    assert sorted(store.seconds()) == [0, 1, 2, 3, 4]
    assert said.count("cannot reach the store") == 1
    assert "taking profiles again" in said


def test_retry_after_is_honoured(bench, store):
    store.open((429, {"Retry-After": 2}, b"slow down"))
    assert "429: slow down" in bench.run(count=3)
    assert store.requests[1].time - store.requests[0].time >= 2
    assert sorted(store.seconds()) == [0, 1, 2]


def test_a_store_that_hangs_does_not_hold_up_the_recording(bench, store):
    store.open(HANG)
    push = bench.start("--spool", bench.spool)
    bench.pcd.segments(300)
    bench.pcd.end()
    wait_for(lambda: len(bench.spooled()) == 300 and store.requests, "the spool to fill")
    assert not store.taken
    store.released.set()
    push.finish()
    assert sorted(store.seconds()) == list(range(300))
    assert not bench.spooled()


def test_a_profile_that_is_rejected_does_not_block_the_rest(bench, store):
    store.open((422, {}, b"too old\x1b[2J\n" + b"x" * 10**5))
    said = bench.run("--spool", bench.spool, count=3, status=4)
    assert sorted(store.seconds()) == [1, 2]
    assert "Sent 2 profiles; 1 rejected" in said
    assert "422: too old" in said
    assert "\x1b" not in said
    assert len(said) < 2000
    assert not bench.spooled()


def test_a_profile_that_breaks_the_store_does_not_block_the_rest(bench, store):
    store.open().answer = lambda request: 500 if request.query["from"] == str(START_S) else 200
    push = bench.start()
    bench.pcd.segments(4)
    wait_for(lambda: len(store.taken) == 2, "the later profiles")
    assert sorted(store.seconds()) == [1, 2]
    push.await_words("answered 500")


def test_a_rejection_inside_an_otlp_success_is_one(bench, store):
    store.open((200, {}, b"\x0a\x0a\x08\x01\x12\x06no use"))
    said = bench.run("--protocol", "otlp", status=1)
    assert "pcctl: no profile was delivered: the store answered 200: no use" in said


def test_the_spool_is_private_and_bounded_and_outlasts_pcctl(bench, store):
    store.open(NOT_TODAY, NOT_TODAY)
    headers = put(bench.client, "headers", f"Authorization: Bearer {SECRET}\n")
    words = ["--spool", bench.spool, "--spool-size", "16K", "--header-file", headers]
    push = bench.start(*words)
    bench.pcd.segments(2)
    push.await_words("answered 503")
    cause, _ = bench.client.fail("push", "--all", "--url", store.url, *words)
    assert "another pcctl is using the spool" in cause
    bench.pcd.segments(8)
    bench.pcd.end()
    said = push.finish(4)
    assert "the oldest profile was dropped" in said
    assert "6 dropped from a full spool; 4 left in the spool" in said
    assert stat.S_IMODE(bench.spool.stat().st_mode) == 0o700
    assert len(list(bench.spool.iterdir())) == 4
    for path in bench.spooled():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert SECRET.encode() not in path.read_bytes()

    otlp = ["push", "--all", "--url", store.url, "--protocol", "otlp", *words]
    assert "holds profiles for pyroscope" in bench.client.fail(*otlp, status=2)[0]
    store.answer = lambda _: 200
    bench.run("--spool", bench.spool, step_s=20)
    assert sorted(store.seconds()) == [6, 7, 8, 9, 20]


def test_torn_files_in_the_spool_cost_only_themselves(bench, store):
    push = bench.start("--spool", bench.spool)
    bench.pcd.segments(6)
    wait_for(lambda: [bool(p.stat().st_size) for p in bench.spooled()] == [True] * 5, "five files")
    push.kill()
    cut, _, empty, changed, _ = bench.spooled()
    cut.write_bytes(cut.read_bytes()[:-9])
    empty.write_bytes(b"")
    changed.write_bytes(changed.read_bytes().replace(b"node1", b"node2"))
    (bench.spool / "notes.txt").write_text("not pcctl's")
    store.open()
    said = bench.run("--spool", bench.spool, step_s=20)
    assert sorted(store.seconds()) == [1, 4, 20]
    assert f"{cut} is torn" in said
    assert "3 damaged in the spool" in said
    assert [path.name for path in bench.spool.iterdir()] == ["notes.txt"]


def test_a_store_that_rejects_all_cannot_empty_an_earlier_runs_spool(bench, store):
    store.open(NOT_TODAY, (400, {"Retry-After": 600}, b"this port speaks TLS"))
    bench.run("--spool", bench.spool, status=4)
    assert "2 left in the spool" in bench.run("--spool", bench.spool, step_s=1, status=4)

    store.answer = lambda request: 422 if int(request.query["from"]) < START_S + 20 else 200
    assert "Sent 1 profile; 2 rejected" in bench.run("--spool", bench.spool, step_s=20, status=4)
    assert not bench.spooled()


def test_a_full_disk_loses_nothing_that_memory_can_hold(bench, store):
    bench.spool.mkdir()
    small = f'mount -t tmpfs -o size=8k tmpfs {bench.spool} && exec "$@"'
    bench.client.command[:0] = ["unshare", "--mount", "sh", "-c", small, "-"]
    push = bench.start("--spool", bench.spool)
    bench.pcd.segments(6)
    push.await_words("No space left on device")
    store.open()
    bench.pcd.end()
    push.finish()
    assert sorted(store.seconds()) == [0, 1, 2, 3, 4, 5]


def test_with_no_spool_a_store_that_takes_nothing_is_a_failure(bench, store):
    store.open(NOT_TODAY)
    said = bench.run(count=2, status=1)
    assert "Sent 0 profiles; 2 unsent and lost" in said
    assert "hint: --spool DIR" in said


def test_a_step_of_the_clock_is_told_and_loses_nothing(bench, store):
    store.open()
    push = bench.start("--spool", bench.spool)
    bench.pcd.segments(2)
    bench.pcd.segments(2, step_s=-3600)
    bench.pcd.end()
    assert "the clock of node1 stepped back by 3600 s" in push.finish()
    assert sorted(store.seconds()) == [-3598, -3597, 0, 1]
    assert {request.profile.duration_ns for request in store.taken} == {10**9}


def test_tls_is_checked_and_a_replaced_token_is_picked_up(bench, store):
    keys = bench.client.folder
    run(
        *("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=store"),
        *("-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", keys / "key.pem", "-out", keys / "cert.pem"),
    )
    store.open(keys=keys)
    headers = put(bench.client, "h", f"\ufeff# eu\r\nAuthorization: Bearer {SECRET}\r\n\r\nX-A:b")
    trusting = ["--url-ca", "cert.pem", "--header-file", headers]
    for words, host in ((trusting[2:], "127.0.0.1"), (trusting, "localhost")):
        push = bench.start(*words, url=f"https://{host}:{store.port}")
        bench.pcd.segments(2)
        push.await_words("hint: --url-ca")
        push.kill()
    assert not store.requests

    def answer(request):
        if request.headers["Authorization"] == "Bearer fresh":
            return 200
        put(bench.client, "h", "Authorization: Bearer fresh\n")
        return 401, {}, f"{SECRET} has expired".encode()

    store.answer = answer
    said = bench.run(*trusting)
    assert store.requests[0].headers.items() >= {
        ("Authorization", f"Bearer {SECRET}"),
        ("X-A", "b"),
    }
    assert store.seconds() == [0]
    assert "401: *** has expired" in said
    assert SECRET not in said


def test_a_redirect_is_not_followed(bench, store):
    store.open((307, {"Location": f"{store.url}/elsewhere/ingest"}, b""))
    assert "redirects are not followed" in bench.run()
    assert [request.path for request in store.requests] == ["/ingest", "/ingest"]


def test_a_second_signal_leaves_the_rest_in_the_spool(bench, store):
    store.open(HANG)
    push = bench.start("--spool", bench.spool)
    bench.pcd.segments(2)
    bench.pcd.end()
    wait_for(lambda: store.requests, "a request")
    wait_for(lambda: push.process.send_signal(signal.SIGINT) or push.process.poll(), "its end")
    assert "2 left in the spool" in push.finish(4)
    assert len(bench.spooled()) == 2


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "no store was named"),
        (["--url", "127.0.0.1:4040"], 2, "not an HTTP address"),
        (["--url", "file:///ingest"], 2, "not an HTTP address"),
        (["--url", f"http://me:{SECRET}@127.0.0.1"], 2, "a user or a password"),
        (["--url", f"http://127.0.0.1/?key={SECRET}"], 2, "a part after ?"),
        (["--url", "http://127.0.0.1/ingest", "--protocol", "otlp"], 2, "ends in /ingest"),
        (["--protocol", "parca"], 2, "no protocol"),
        (["--interval", "5m"], 2, "no value for --interval"),
        (["--spool-size", "100"], 2, "no value for --spool-size"),
        (["--spool", "bare/spool"], 1, "cannot keep a spool"),
        (["--tag", "env"], 2, "has no value"),
        (["--tag", "__name__=x"], 2, "no key for a tag"),
        (["--tag", "a=1,b=2"], 2, "cannot carry"),
        (["--tag", "a=1", "--tag", "a=2"], 2, "given twice"),
        (["--header-file", f"Authorization: {SECRET}"], 1, "cannot read the header file"),
        (["--header-file", "bare"], 2, "bare: line 2: it does not begin with a name"),
        (["--header-file", "wide"], 2, "NUL bytes"),
        (["--url-ca", "bare"], 2, "without TLS"),
        (["--url-ca", "bare", "--url", "https://127.0.0.1"], 2, "not a file with a certificate"),
        (["--interval", "1s"], 1, "cannot connect to pcd"),
    ],
)
def test_bad_input_gets_a_cause_and_a_cure(bench, store, words, status, cause):
    put(bench.client, "bare", f"\nBearer {SECRET}\n")
    put(bench.client, "wide", f"Authorization: {SECRET}\n".encode("utf-16"))
    absent = ["--host", f"unix://{bench.client.folder}/absent.sock"]
    url = ["--url", store.url] if words else []
    said = bench.client.fail("push", "--all", *absent, *url, *words, status=status)
    assert cause in said[0]
    assert SECRET not in "".join(said)


def test_a_misspelt_container_fails_at_once(pcctl, store):
    cause, _ = pcctl.fail("push", "-c", "wbe", "--url", store.url)
    assert 'no container named "wbe"' in cause
