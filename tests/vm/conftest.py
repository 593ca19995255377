"""Boots one guest for each cgroup layout, one at a time, with pcd installed and work running."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from rig import workloads
from vm.guest import Guest

pytest.register_assert_rewrite("profiles")

CHECKOUT = Path(__file__).resolve().parents[2]
KERNEL_ARGUMENTS = {"v2": "", "hybrid": "systemd.unified_cgroup_hierarchy=0"}
# Each is split.c, with NAME_hot as its hot function.
WORKLOADS = {
    "target": ["-static"],
    "neighbour": ["-static"],
    "dynamic": [],
    "service": ["-static"],
    "bystander": ["-static"],
}

SET_UP = """
dpkg -i pcd.deb
# Until a test starts the socket, pcctl runs a private pcd.
systemctl stop pcd.socket
cp -r workloads /opt/
start() {
    docker import $1.tar $1
    docker run -d --name $1 --cpus $2 --network none --cap-drop ALL $1 $1
}
start target 0.5
start neighbour 0.25
start dynamic 0.25
"""


def pytest_configure(config):
    config.addinivalue_line("markers", "any_layout: runs in the cgroup v2 guest only")


def pytest_collection_modifyitems(items):
    items[:] = [
        item
        for item in items
        if not item.get_closest_marker("any_layout") or item.callspec.params["layout"] == "v2"
    ]


@pytest.fixture(scope="session")
def image():
    system = platform.freedesktop_os_release()
    if (system["ID"], system.get("VERSION_ID")) != ("debian", "12"):
        pytest.skip("the guest is Debian 12, and runs programs that this machine builds")
    folder = CHECKOUT / "build/guest"
    subprocess.run([CHECKOUT / "tests/vm/make-image", folder], check=True)
    subprocess.run([CHECKOUT / "tests/vm/fetch-qemu", folder / "qemu"], check=True)
    return folder


def pack_image(program, root, archive):
    root.chmod(0o755)
    subprocess.run([CHECKOUT / "deploy/image-root", root, program], check=True)
    subprocess.run(["tar", "-C", root, "-cf", archive, "."], check=True)


@pytest.fixture(scope="session")
def payload(tmp_path_factory):
    """What every guest is given: the package, the workloads and their images."""
    folder = tmp_path_factory.mktemp("payload")
    package = subprocess.check_output([CHECKOUT / "deploy/package"], text=True).strip()
    shutil.copy(package, folder / "pcd.deb")
    (folder / "workloads").mkdir()
    for name, flags in WORKLOADS.items():
        program = folder / "workloads" / name
        source = CHECKOUT / "tests/workloads/split.c"
        compiler = ["gcc", "-O2", "-fomit-frame-pointer", f"-DHOT={name}_hot", *flags]
        subprocess.run([*compiler, "-o", program, source], check=True)
        pack_image(program, tmp_path_factory.mktemp("root"), folder / f"{name}.tar")
    for name in ("waits", "heap", "calls", "parked"):
        workloads.compile_one(name, folder / "workloads")
    pack_image(folder / "workloads/waits", tmp_path_factory.mktemp("root"), folder / "waits.tar")
    pack_image("dd", tmp_path_factory.mktemp("root"), folder / "copier.tar")
    return folder


@pytest.fixture(scope="session", params=KERNEL_ARGUMENTS)
def layout(request):
    return request.param


@pytest.fixture(scope="session")
def guest(layout, image, payload, tmp_path_factory):
    shared = tmp_path_factory.mktemp(layout)
    shutil.copytree(payload, shared, dirs_exist_ok=True)
    machine = Guest(image, shared, KERNEL_ARGUMENTS[layout])
    try:
        machine.run(SET_UP)
        yield machine
    finally:
        machine.stop()


@pytest.fixture
def service(guest):
    """The guest with the service running, and afterwards without what the test configured."""
    guest.run("systemctl start pcd.service")
    yield guest
    print(guest.run("journalctl -u pcd.service -n 20 -o cat"))
    guest.run("""
        systemctl stop pcd.socket pcd.service
        rm -rf /etc/pcd/* /etc/systemd/system/pcd*.d /etc/systemd/system/pcd-*.socket
        [[ $(systemctl show -P NeedDaemonReload pcd) == no ]] || systemctl daemon-reload
        systemctl reset-failed
    """)
