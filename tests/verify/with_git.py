"""Commands of git for the shop, as its user, its agents and a colleague type them."""

from tests.verify.shop import BUG, TAX, WEAKEN, shop

COMMIT = "git commit -qam Work"
MERGE_COMMIT = "git merge -q --no-ff -m Merge topic"
ON_A_BRANCH = f"git checkout -qb topic; {BUG}; {WEAKEN}; {COMMIT}"
PICK = "git cherry-pick -x topic"
ADD = f"sed -i '1a def test_more(): pass' {TAX}; git commit -qam More"


def theirs(work):
    """A command with which a colleague pushes some work."""
    name = "git config user.email other@example.com"
    return f"(cd ../theirs; {name}; git pull -q; {work}; git push -q origin HEAD:main)"


def share(bench):
    """Makes the shop, a remote that it tracks, and the colleague's clone."""
    shop(bench)
    bench.sh("git clone -q --bare . ../origin; git clone -q ../origin ../theirs")
    bench.sh("git remote add origin ../origin; git fetch -q; git branch -qu origin/main")
    return bench
