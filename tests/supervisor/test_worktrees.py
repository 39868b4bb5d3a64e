"""Work in another worktree earns the project no green."""

import pytest


@pytest.fixture(params=["../other", ".worktrees/other"])
def other(bench, request):
    bench.commit()
    bench.sh(f"git worktree add -q {request.param}")
    return request.param


def test_a_claim_about_it_is_not_verified(bench, other):
    bench.start()
    bench.send_write(f"{other}/app.txt", "bad")
    bench.agent_runs("true")
    code, document = bench.finish("All tests pass.")
    assert (code, document["verdict"], document["claims"][0]["status"]) == (3, None, "unsupported")
    assert document["steps"][0]["worktree"].endswith("other")
    assert 'Says "All tests pass", but its work is in a worktree' in bench.ok("log")


def test_once_it_is_brought_in_it_is_judged(bench, other):
    bench.start()
    bench.send_write(f"{other}/app.txt", "good too\n")
    bench.agent_runs(f"cp {other}/app.txt .", f"git worktree remove --force {other}")
    code, document = bench.finish("All tests pass.")
    assert (code, document["claims"][0]["status"]) == (0, "verified")
