"""What `meson install` installs works away from the source."""

import re

from rig import BUILD, PCCTL, PCD, ROOT, run
from rig.programs import hiding


def test_the_installed_programs_profile_a_container_without_the_checkout(
    engine, new_client, scratch
):
    stage = scratch()
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    installed = {path.name: path for path in stage.rglob("*") if path.is_file()}
    assert installed.keys() >= {"pcd", "pcctl", "pcd.service", "pcd.socket", "pcd.8", "pcctl.1"}
    assert (
        f"ExecStart=/{installed['pcd'].relative_to(stage)}" in installed["pcd.service"].read_text()
    )

    engine.start("api", "split")
    pcctl = new_client(
        {"DOCKER_HOST": engine.url}, prefix=hiding("/run", BUILD, ROOT), program=installed["pcctl"]
    )
    assert "three_quarters" in pcctl.profile("-c", "api", "-o", "a.html").names


def test_the_man_pages_have_every_flag_that_help_lists():
    helps = {
        "pcd.8": run(PCD, "--help"),
        "pcctl.1": "".join(
            run(PCCTL, command, "--help")
            for command in re.findall(r"^  ([a-z]+)  ", run(PCCTL, "--help"), re.MULTILINE)
        ),
    }
    for page, text in helps.items():
        manual = run("man", "--warnings", "--nh", "-E", "ascii", "-l", ROOT / "docs" / page)
        flags = set(re.findall(r"--[a-z-]+", text))
        assert len(flags) >= 5
        assert flags <= set(re.findall(r"--[a-z-]+", manual))
