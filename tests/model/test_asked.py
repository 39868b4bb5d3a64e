"""What is restated after a compaction."""

from stepwatch.model import events as ev
from tests.rules.scenes import Scene


def asks(scene, *texts):
    for text in texts:
        scene.apply(ev.Prompted(scene.now, text)).read()
    return scene.run.prompts.standing


def started():
    return Scene(live=True).apply(ev.SessionFound(0, "one"))


def test_a_new_conversation_has_a_new_task():
    assert asks(scene := started(), "a", "b", "/cost", "c") == ("a", "c")
    assert asks(scene.apply(ev.SessionFound(0, "two")), "d") == ("d",)


def test_a_prompt_that_starts_with_a_path_is_no_slash_command():
    assert asks(started(), "/srv/shop/tax.py rounds down", "/model opus") == (
        "/srv/shop/tax.py rounds down",
    )


def test_another_session_after_a_compaction_has_the_same_task():
    asks(scene := started(), "a")
    assert asks(scene.apply(ev.SessionFound(0, "two")).apply(ev.Compacted(0)), "b") == ("a", "b")


def test_a_rewind_forgets_later_prompts_and_an_undo_recalls_them():
    asks(scene := started(), "a", "b", "c")
    assert asks(scene.apply(ev.Rewound(0, 2, "copy"))) == ("a", "b")
    assert asks(scene.apply(ev.Rewound(0, 3, "whole"))) == ("a", "c")
    assert asks(scene.apply(ev.Rewound(0, 0, "start"))) == ("a",)
    assert asks(scene.apply(ev.SessionFound(0, "renamed")), "d") == ("a", "d")
