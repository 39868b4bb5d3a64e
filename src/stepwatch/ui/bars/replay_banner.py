"""A replay's banner: what was true at the selected row, and nothing that came later."""

from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import Level
from stepwatch.model.points import point_of
from stepwatch.model.rows import Row, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.rules.claims import ClaimStatus
from stepwatch.rules.culprit import culprit, culprit_at, culprit_words
from stepwatch.rules.findings import findings_at
from stepwatch.rules.headline import what_fails
from stepwatch.ui.bars.banner import Banner, about_the_verdict, damage, unless_in_doubt
from stepwatch.ui.connection import Link
from stepwatch.ui.jump_targets import claim_in

_CLAIMS = {
    ClaimStatus.VERIFIED: (", and the checks agree", "good"),
    ClaimStatus.SUPPORTED: (". Its own run agrees, but that is not verified", "muted"),
    ClaimStatus.CONTRADICTED: (", but the checks say otherwise", "bad"),
    ClaimStatus.STALE: (". Files changed after its last test run", "warn"),
}


def replay_banner(link: Link, row: Row | None) -> Banner:
    """A verdict that came in a bundle is the sender's word, so it is never green."""
    run, banner = link.run, _at_row(link, row)
    point = point_of(run, row) if row and run.info.bundled else None
    verification = run.ledger.judged(point.checkpoint) if point else None
    is_green = banner.colour == "good"
    is_foreign = verification.is_foreign if verification else run.info.bundled
    if not (is_foreign and (is_green or banner.colour == "bad")):
        return banner
    text = f"As recorded elsewhere: {banner.text}"
    return Banner(text, "muted" if is_green else "bad", (("verify", "verify here"),))


def _at_row(link: Link, row: Row | None) -> Banner:
    run = link.run
    if row is None:
        text = "Nothing to replay: there is no step here. `stepwatch` lists other sessions."
        return Banner(text, keys=(("quit", "quit"),)) if not run.rows else _otherwise(link)
    if row is run.rows[-1] and link.loading is None:
        ended = f": {run.ended.reason}" if run.ended and run.ended.reason else ""
        again = Banner(f"The end of the recording{ended}.", keys=(("pause", "play again"),))
        told = about_the_verdict(link) or _about_a_finding(run, row)
        return unless_in_doubt(run, told) or again
    return (
        _about_a_claim(run, row)
        or _about_a_finding(run, row)
        or _about_the_checks(run, row)
        or _otherwise(link)
    )


def _about_a_claim(run: Run, row: Row) -> Banner | None:
    if (said := claim_in(run, row)) is None:
        return None
    words, colour = _CLAIMS.get(said.status, (". That is not verified", "warn"))
    return Banner(f'Says "{said.words}"{f", but {said.reason}" if said.reason else words}.', colour)


def _about_a_finding(run: Run, row: Row) -> Banner | None:
    for finding in reversed(findings_at(run, row.n)) if isinstance(row, Step) else ():
        if finding.level != Level.HINT:
            keys = (("next_finding", "next finding"),)
            return Banner(f"! Step {finding.step}: {finding.message}.", "warn", keys)
    return None


def _about_the_checks(run: Run, row: Row) -> Banner | None:
    point = point_of(run, row)
    verification = run.ledger.judged(point.checkpoint) if point else None
    if not (point and verification and (verdict := verification.verdict)) or verdict.good:
        return None
    start = f"{VERDICT_SIGNS[verdict]} At {point.label},"
    if verdict != Verdict.FAIL:
        what = (
            "the tests need your review" if verdict == Verdict.REVIEW else "a check could not run"
        )
        return Banner(f"{start} {what}.", "warn", (("verify_pane", "see why"),))
    found = culprit_at(run, point.checkpoint) or culprit(run)
    is_past = found and found.step + (found.author != Author.STEP) <= (point.step or 0)
    broke = f" Broke {culprit_words(run, found)}." if found and is_past else ""
    keys = (("open_failure", "output"),)
    return Banner(f"{start} {what_fails(verification)}.{broke}", "bad", keys)


def _otherwise(link: Link) -> Banner:
    run = link.run
    raw = " A raw session: it has only the diffs that it logged." * (not run.start)
    return Banner(f"Replay.{raw}{damage(run)}", keys=(("latest", "how it ended"),))
