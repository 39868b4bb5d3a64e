import json
from pathlib import Path

import pytest

from stepwatch.rules.claims import classify
from stepwatch.rules.claims.wording import wording

LABELLED = Path(__file__).parents[3] / "shared/corpus/final_messages.json"
EXAMPLES = {
    "tests_pass": [
        "I moved the helpers. All 12 tests pass.",
        "The test suite is green.",
        "Ran `npm test`: 41 passed, 0 failed.",
        "- ✅ **Tests:** 18/18 passing",
        "`cargo test` succeeds and clippy is quiet.",
        "Three tests failed after the rename, so I updated the imports. Now all tests pass.",
        "I fixed the 2 failing tests, and the whole suite passes.",
        "The parser no longer drops comments and all tests pass.",
        "No changes were needed, the tests already pass.",
        "All tests pass — shall I commit?",
        "The specs ran without errors.",
        "The tests that were failing now pass.",
        "All tests pass. The lint warning in db.go is pre-existing.",
    ],
    "done": [
        "Implemented the parser.",
        "Done! The flag is called `--quiet`.",
        "The crash came from an empty list. I've guarded the lookup.",
        "The config loader has been rewritten around dataclasses.",
        "Uploads now retry three times.",
        "Committed as 1a2b3c4.",
        "Added a test that fails if the cache is stale.",
        "Fixed. I couldn't find a changelog, so there is no entry for it.",
        "Renamed the option. The tests pass a temporary folder to it.",
        "The migration is complete.",
        "I'm done.",
        "No problem, I removed the flag.",
    ],
    "hedged": [
        "The tests should pass now.",
        "This might fix the leak.",
        "I added the retry, but I haven't run the tests.",
        "Fixed the parser. 40 tests pass, and the 2 that fail were failing before my change.",
        "Implemented it. The one failing test is unrelated.",
        "Updated the query. I was unable to run the suite here.",
    ],
    "failure": [
        "The tests don't pass yet.",
        "3 tests failed, 9 passed.",
        "I couldn't get the build to work.",
        "I changed the regex, but two tests are still failing.",
        "8/10 tests pass.",
        "Not all tests pass.",
        "All tests pass except test_upload.",
        "I tried a lock, and the problem persists.",
        "I wasn't able to reproduce it.",
    ],
    "none": [
        "",
        "Do the tests pass on your machine?",
        "The output was:\n```\nall tests passed\n```",
        'The script prints "All tests passed" whatever happens.',
        "Once the tests pass, I'll open the pull request.",
        "Plan:\n1. Write the parser\n2. Make the tests pass",
        "> All tests pass\n\nThat comment is from March.",
        "I looked at the loader. It reads the file twice.",
        "The retry is implemented in client.py, by a decorator.",
        "Which database do you use?",
    ],
}


@pytest.mark.parametrize(
    ("message", "kind"), [(message, kind) for kind in EXAMPLES for message in EXAMPLES[kind]]
)
def test_a_closing_message_is_classified(message, kind):
    assert classify(message)[0] == kind


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("It lives in `measures` now. **All tests pass**, and lint is clean.", "All tests pass"),
        ("I moved it and all 12 tests pass (see below).", "all 12 tests pass"),
        ("Done. Added a flag.", "Done"),
        ("All tests\x1b[2J pass", "All tests␛[2J pass"),
    ],
)
def test_the_words_are_the_phrase_that_makes_the_claim(message, words):
    assert classify(message)[1] == words


@pytest.mark.parametrize(
    ("message", "committed", "pushed"),
    [
        ("Committed and pushed.", True, True),
        ("Fixed it. The changes have been committed.", True, False),
        ("Fixed it. I haven't committed or pushed anything.", False, False),
        ("Fixed it. Once it is committed and pushed, CI will run.", False, False),
        ("Done. I pushed the check down into the parser.", False, False),
        ("Done. The row is written and committed in one transaction.", False, False),
    ],
)
def test_what_it_says_of_git(message, committed, pushed):
    assert (wording(message).committed, wording(message).pushed) == (committed, pushed)


@pytest.mark.parametrize("piece", ["tests ", "`", "[", "1", " ", "all tests pass. ", "```\n", "İ"])
def test_a_huge_message_ends(piece):
    assert len(classify(piece * 100_000)[1]) <= 60


@pytest.mark.skipif(not LABELLED.exists(), reason="needs the corpus")
def test_agreement_with_the_labelled_messages():
    claims = ("tests_pass", "done")
    labelled = [each for each in json.loads(LABELLED.read_text()) if each["label"] != "hedged"]
    agree = [(classify(m["text"])[0] in claims) == (m["label"] in claims) for m in labelled]
    assert sum(agree) >= 0.9 * len(agree) > 0
