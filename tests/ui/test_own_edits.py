"""What the user changes by hand, and what is copied, are told apart from a step's work."""

from stepwatch.runs.history import open_latest
from stepwatch.store.diff import diff
from stepwatch.store.objects import Objects
from stepwatch.ui.text.patch import patch_of
from tests.bench import until
from tests.insight.acting import act, cast


def test_a_replay_gives_no_step_the_green_that_a_later_edit_earned(bench):
    bench.start()
    bench.agent_runs("echo bad > app.txt")
    assert bench.json("verify")["verdict"] == "fail"
    bench.ok("pause")
    bench.write({"app.txt": "good again\n"})
    bench.ok("resume", "-m", "Mended.")
    assert bench.finish()[1]["verdict"] == "pass"
    screen = bench.terminal("replay")
    screen.wait_for("echo bad")
    screen.keys("G")
    shown = screen.wait_for("Verify · the files after step 1")
    assert next(line for line in shown.splitlines() if "score 100%" in line).count("▁█") == 1


def test_the_row_of_your_edits_names_only_what_still_differs(bench):
    def edited():
        return [line.strip() for line in bench.ok("log").splitlines() if "you edited" in line]

    def after(command, *rows):
        bench.sh(command)
        bench.ok("verify")
        until(lambda: edited() == [*rows], rows)

    bench.start()
    bench.agent_runs("ls")
    bench.ok("pause")
    after("touch .app.txt.swp", "you edited .app.txt.swp")
    after("echo good too >> app.txt; rm .app.txt.swp", "you edited app.txt")
    after("echo good > app.txt")
    after("touch more", "you edited more")


def test_a_copied_patch_brings_empty_files_and_modes(bench):
    bench.write({"run.sh": "true\n", "old": "moved\n"})
    bench.commit()
    new = ": > empty; echo date > new.sh; ln -s run.sh link; mv old moved"
    act(cast(bench), f"{new}; chmod +x run.sh new.sh app.txt; echo good >> app.txt")
    run, made = open_latest(bench.project).run, bench.sh("git add -A; git write-tree")
    objects = Objects(bench.project.store)
    (bench.folder / "patch").write_text(patch_of(diff(objects, run.start, run.left)))
    objects.close()
    assert bench.sh("git reset -q --hard; git apply ../patch; git add -A; git write-tree") == made
