"""Copying what the selected row holds."""

import subprocess

from stepwatch.runs.recordings import open_latest
from stepwatch.store.diff import diff
from stepwatch.store.objects import Objects
from stepwatch.ui.text.patch import patch_of
from tests.ui.pilot import program


async def test_no_copy_holds_a_control_character(replay):
    await replay.type("g6\rye")
    assert replay.app.clipboard.endswith("no␃ way")
    await replay.press("y", "c")
    assert replay.app.clipboard.endswith("# ␛[201~")


async def test_a_copy_also_goes_to_the_desktops_program(replay, bench, monkeypatch):
    program(bench, "wl-copy", 'cat > "$PUPPET/copied"')
    monkeypatch.setenv("WAYLAND_DISPLAY", "test")
    await replay.type("g7\ryc")
    assert bench.printed("copied") == replay.app.clipboard == "sed -i.b 's/^.0$/x/' a; rm a.b"
    assert replay.key_bar == "Copied the command, 1 line."


async def test_a_copied_diff_applies(replay, bench):
    bench.write({"a": "".join(f"{n}\n" for n in range(1, 51))})
    await replay.type("g7\ryd")
    subprocess.run(
        ["git", "apply"], input=replay.app.clipboard, text=True, check=True, cwd=bench.root
    )
    assert bench.read("a").count("x") == 5


async def test_a_failures_output_is_copied_from_its_dialog(replay):
    await replay.press("G", "o", "y")
    assert replay.app.clipboard == "nekorb\na b.txt:7: no"
    assert "Copied the output, 2 lines" in replay.key_bar


def test_a_patch_brings_line_ends_names_empty_files_links_and_modes(bench):
    bench.write(
        {"run.sh": "true\n", "old name": "moved\n", "dos": "1\r\ntwo\r\n", "gone": "no end"}
    )
    bench.commit()
    bench.ok("checkpoint")
    bench.sh(": > empty; echo é > new.sh; ln -s run.sh link; mv 'old name' 'new name'; rm gone")
    bench.sh(r"chmod +x run.sh new.sh app.txt; echo good >> app.txt; printf '1\r\n2\r\n' > dos")
    bench.ok("checkpoint")
    made = bench.sh("git add -A; git write-tree")
    run = open_latest(bench.project).run
    objects = Objects(bench.project.store)
    (bench.folder / "patch").write_bytes(
        patch_of(diff(objects, run.start, run.checkpoint)).encode()
    )
    objects.close()
    assert bench.sh("git reset -q --hard; git apply ../patch; git add -A; git write-tree") == made
