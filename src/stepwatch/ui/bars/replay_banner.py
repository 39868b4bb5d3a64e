"""A replay's banner: what was true at the selected row, and nothing that came later."""

from stepwatch.model.bisection import Culprit
from stepwatch.model.checkpoints import Author, Point
from stepwatch.model.points import point_of
from stepwatch.model.rows import Row, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.rules.claims import ClaimStatus
from stepwatch.rules.culprit import culprit, culprit_at, culprit_words
from stepwatch.rules.headline import what_fails
from stepwatch.rules.needs_user import NeedKind, Urgency, needs_of_a_recording, warning_at
from stepwatch.ui.bars.need_wording import BannerText, NeedWording, damage_note
from stepwatch.ui.jump_targets import claim_in

_CLAIMS = {
    ClaimStatus.VERIFIED: (", and the checks agree", Urgency.GOOD_NEWS),
    ClaimStatus.SUPPORTED: (". Its own run agrees, but that is not verified", Urgency.NEWS),
    ClaimStatus.CONTRADICTED: (", but the checks say otherwise", Urgency.URGENT),
    ClaimStatus.STALE: (". Files changed after its last test run", Urgency.ATTENTION),
}
_OTHER_CLAIMS = ". That is not verified", Urgency.ATTENTION
_FROM_ELSEWHERE = {Urgency.GOOD_NEWS: Urgency.NEWS, Urgency.URGENT: Urgency.URGENT}
"""What becomes of a pass and of a failure that came in a bundle."""
_NEXT_FINDING = "next_finding", "next finding"


def replay_banner(run: Run, row: Row | None, wording: NeedWording) -> BannerText:
    """The banner at a row. A verdict in a bundle is the sender's word, so it is never green."""
    banner = _at_row(run, row, wording)
    if banner.urgency not in _FROM_ELSEWHERE or not _was_judged_elsewhere(run, row):
        return banner
    words = f"As recorded elsewhere: {banner.text}"
    return BannerText(words, [("verify", "verify here")], _FROM_ELSEWHERE[banner.urgency])


def _was_judged_elsewhere(run: Run, row: Row | None) -> bool:
    if not run.info.bundled:
        return False
    point = point_of(run, row) if row else None
    verification = run.verdicts.judged(point.checkpoint) if point else None
    return verification is None or verification.is_foreign


def _at_row(run: Run, row: Row | None, wording: NeedWording) -> BannerText:
    if not run.rows:
        words = "Nothing to replay: there is no step here. `stepwatch` lists other sessions."
        return BannerText(words, [("quit", "quit")])
    if row is run.rows[-1]:
        return _at_the_end(run, wording)
    if row:
        for about in (_about_a_claim, _about_a_warning, _about_the_checks):
            banner = about(run, row)
            if banner:
                return banner
    words = "Replay."
    if not run.start:
        words += " A raw session: it has only the diffs that it logged."
    return BannerText(words + damage_note(run), [("latest", "how it ended")])


def _at_the_end(run: Run, wording: NeedWording) -> BannerText:
    for need in needs_of_a_recording(run):
        banner = wording.of(need)
        if need.kind == NeedKind.WARNING:
            return BannerText(banner.text, [_NEXT_FINDING], banner.urgency)
        return banner
    words = "The end of the recording"
    if run.ended and run.ended.reason:
        words += f": {run.ended.reason}"
    return BannerText(f"{words}.", [("pause", "play again")])


def _about_a_claim(run: Run, row: Row) -> BannerText | None:
    said = claim_in(run, row)
    if said is None:
        return None
    judgement, urgency = _CLAIMS.get(said.status, _OTHER_CLAIMS)
    if said.reason:
        judgement = f", but {said.reason}"
    return BannerText(f'Says "{said.words}"{judgement}.', urgency=urgency)


def _about_a_warning(run: Run, row: Row) -> BannerText | None:
    warning = warning_at(run, row.n) if isinstance(row, Step) else None
    if warning is None:
        return None
    return BannerText(f"! Step {warning.step}: {warning.detail}.", [_NEXT_FINDING], warning.urgency)


def _about_the_checks(run: Run, row: Row) -> BannerText | None:
    point = point_of(run, row)
    if point is None:
        return None
    verification = run.verdicts.judged(point.checkpoint)
    if verification is None:
        return None
    if verification.verdict is None or verification.verdict.good:
        return None
    start = f"{VERDICT_SIGNS[verification.verdict]} At {point.label},"
    see_why = [("verify_pane", "see why")]
    if verification.verdict == Verdict.REVIEW:
        return BannerText(f"{start} the tests need your review.", see_why, Urgency.ATTENTION)
    if verification.verdict == Verdict.ERROR:
        return BannerText(f"{start} a check could not run.", see_why, Urgency.ATTENTION)
    words = f"{start} {what_fails(verification)}."
    found = culprit_at(run, point.checkpoint) or culprit(run)
    if found and _had_happened_by(found, point):
        words += f" Broke {culprit_words(run, found)}."
    return BannerText(words, [("open_failure", "output")], Urgency.URGENT)


def _had_happened_by(found: Culprit, point: Point) -> bool:
    step = point.step or 0
    if found.author == Author.STEP:
        return found.step <= step
    return found.step < step  # An edit by hand comes after the step whose number it has.
