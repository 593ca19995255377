"""What `pcctl push` sends is read by the makers of each format."""

import base64
import json
from collections import Counter
from pathlib import Path

import pytest
from rig import push as rig_push
from rig import run, runtimes, scripted
from rig.push import START_S
from test_consumers import pprof_top

bench, store = rig_push.bench, rig_push.store

API = {
    stack.removeprefix("api;").removesuffix("_[k]"): count
    for stack, count in scripted.SHOP_FOLDED.items()
    if stack.startswith("api;")
}


@pytest.fixture
def body_file(scratch):
    def save(request):
        path = scratch() / "body"
        path.write_bytes(request.body)
        return path

    return save


@pytest.fixture
def read_otlp(body_file):
    # This release of the Python package is made from opentelemetry-proto 1.10.0.
    python = runtimes.conda("opentelemetry-proto=1.45") / "bin/python"

    def read(request):
        with body_file(request).open("rb") as body:
            return json.loads(
                run(python, Path(__file__).parent / "programs/otlp_reader.py", stdin=body)
            )

    return read


def attributes_of(owner):
    return {pair["key"]: pair["value"]["string_value"] for pair in owner["attributes"]}


def stacks_of(request):
    tables = request["dictionary"]
    strings = tables["string_table"]
    stacks = Counter()
    for sample in request["resource_profiles"][0]["scope_profiles"][0]["profiles"][0]["samples"]:
        (process,) = (tables["attribute_table"][i] for i in sample["attribute_indices"])
        assert strings[process["key_strindex"]] == "process.executable.name"
        names = [
            strings[tables["function_table"][line["function_index"]]["name_strindex"]]
            for place in tables["stack_table"][sample["stack_index"]]["location_indices"]
            for line in tables["location_table"][place]["lines"]
        ]
        (value,) = sample["values"]
        stacks[";".join([process["value"]["string_value"], *names[::-1]])] += int(value)
    return stacks


def test_pprof_reads_a_pushed_profile(bench, store, body_file):
    store.open()
    bench.run(script=scripted.SHOP)
    (path,) = (body_file(r) for r in store.taken if r.query["name"].startswith("api{"))
    costs = scripted.costs_of({stack.split(";", 1)[1]: count for stack, count in API.items()})
    assert pprof_top(path, "-sample_index=samples") == costs
    assert pprof_top(path, "-unit=ms") == costs
    assert pprof_top(path, "-unit=ms", "-tagfocus=process=cron")["walk"] == (50, 50)
    assert "postgres" not in run("go", "tool", "pprof", "-raw", "-symbolize=none", path)


def test_opentelemetrys_schema_reads_a_pushed_profile(bench, store, read_otlp):
    store.open()
    script = [step for step in scripted.SHOP if step.thread.container == "api"]
    bench.run("--protocol", "otlp", "--tag", "host.name=rack-7", script=script, pod="shop-0")
    request = read_otlp(store.taken[0])
    assert stacks_of(request) == {stack: count * scripted.PERIOD_NS for stack, count in API.items()}
    assert [bool(table[0]) for table in request["dictionary"].values()] == [False] * 7
    (owner,) = request["resource_profiles"]
    assert len(owner["resource"]["attributes"]) == 5
    assert attributes_of(owner["resource"]) == {
        "service.name": "api",
        "container.name": "api",
        "container.image.name": "shop/api:1",
        "k8s.pod.name": "shop-0",
        "host.name": "rack-7",
    }
    (profile,) = owner["scope_profiles"][0]["profiles"]
    times = [int(profile[key]) for key in ("time_unix_nano", "duration_nano", "period")]
    assert times == [START_S * 10**9, 10**9, scripted.PERIOD_NS]
    assert len(base64.b64decode(profile["profile_id"])) == 16


def test_both_read_a_real_container(engine, pcctl, store, body_file, read_otlp):
    engine.start("api", "split")
    for protocol in ("pyroscope", "otlp"):
        words = ["-c", "api", "-d", 3, "-F", 499, "--protocol", protocol]
        pcctl.succeed("push", *words, "--url", store.url if store.is_open else store.open().url)
    pprof, otlp = store.taken
    costs = pprof_top(body_file(pprof), "-sample_index=samples")
    assert costs["three_quarters"][1] / costs["main"][1] == pytest.approx(0.75, abs=0.15)

    request = read_otlp(otlp)
    stacks = stacks_of(request)
    hot_ns = sum(value for stack, value in stacks.items() if "three_quarters" in stack)
    assert hot_ns / stacks.total() == pytest.approx(0.75, abs=0.15)
    tables = request["dictionary"]
    (build_id,) = (
        tables["attribute_table"][i] for i in tables["mapping_table"][1]["attribute_indices"]
    )
    assert tables["string_table"][build_id["key_strindex"]] == "process.executable.build_id.gnu"
    assert len(bytes.fromhex(build_id["value"]["string_value"])) == 20
