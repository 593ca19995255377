"""The static program is its own pcctl-namer."""

from debug_data import Image, split
from later import Report, settings


def test_the_static_program_names_from_a_folder_and_says_that_it_lacks_debuginfod(
    static_program, engine, pcctl, new_client, scratch
):
    top = scratch()
    image = Image(top / "root")
    split(image.add("ours"), top / "debug/ours.debug")
    path = image.profile(engine, pcctl).path

    alone = new_client(settings("http://127.0.0.1:1", scratch()), program=static_program)
    assert Report(alone, path).is_nameless("ours")
    assert Report(alone, path, "--symbol-dir", top / "debug").is_inlined("ours")
    cause, hint = alone.fail("report", path, "--debuginfod")
    assert cause == "the static build of pcctl lacks --debuginfod"
    assert "--symbol-dir" in hint
