"""ATIF that stepwatch wrote. Its `extra` says exactly what other files leave to be guessed.

Its verdicts are not read: they were earned elsewhere, on trees that the file does not hold.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import TypeVar

from stepwatch.formats import model_api
from stepwatch.formats.calls import readable_text
from stepwatch.formats.untyped import Fields, count, fields, items, objects, seconds, string
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.text import clip, one_line
from stepwatch.model.words import remark_words

E = TypeVar("E", bound=StrEnum)


def is_exported(document: Fields) -> bool:
    """Whether stepwatch wrote a trajectory, and no other tool has added steps since."""
    return bool(_our_extra(document)) and all(map(_our_extra, items(document.get("steps"))))


def exported_events(document: Fields) -> Iterator[ev.Event]:
    steps, waiting = list[tuple[str, Fields]](), [(MAIN, document)]
    while waiting:
        agent, trajectory = waiting.pop()
        steps += [(agent, step) for step in objects(trajectory.get("steps"))]
        for embedded in objects(trajectory.get("subagent_trajectories")):
            waiting.append((clip(string(embedded.get("trajectory_id"), "subagent")), embedded))
    used, at = 0, 0.0
    totals = fields(document, "final_metrics")
    sent, received = (count(totals.get(f"total_{way}_tokens")) for way in ("prompt", "completion"))
    model = model_api.model_name(fields(document, "agent").get("model_name"))
    for agent, step in sorted(steps, key=lambda pair: count(_our_extra(pair[1]).get("order"))):
        at = seconds(step.get("timestamp"))
        yield from _remark(at, agent, step)
        results = objects(fields(step, "observation").get("results"))
        by_call = {string(result.get("source_call_id")): result for result in results}
        calls = objects(step.get("tool_calls"))
        batch = ""
        if len(calls) > 1:
            batch = f"reply-{count(_our_extra(step).get('order'))}"
        for given in calls:
            result = by_call.get(string(given.get("tool_call_id")), {})
            so_far = count(_our_extra(result).get("tokens"))
            if so_far != used:
                used = so_far
                yield ev.TokensUsed(at, "total", used, 0, model)
            call = _call(given, agent)
            yield ev.CallStarted(at, call, batch)
            yield _end(at, call, result)
    yield from model_api.token_events(at, "total", (sent, received), model)


def _our_extra(value: object) -> Fields:
    return fields(value, "extra", "stepwatch")


def _member(value: object, default: E) -> E:
    return next((member for member in type(default) if member == value), default)


def _texts(value: object) -> tuple[str, ...]:
    return tuple(_text(item) for item in items(value) if isinstance(item, str))


def _text(value: object) -> str:
    """Gives a text, without clipping again what was clipped once or has grown by placeholders."""
    return clip(string(value), 2**17)


def _remark(at: float, agent: str, step: Fields) -> Iterator[ev.Event]:
    own, text = _our_extra(step), _text(model_api.content_text(step.get("message")))
    match own.get("kind"):
        case RemarkKind.PROMPT:
            yield ev.Prompted(at, text)
        case RemarkKind.MESSAGE:
            if text:
                yield ev.Said(at, text, agent)
            if own.get("ends_turn"):
                yield ev.TurnEnded(at, text)
        case "turn_end":
            yield ev.TurnEnded(at, _text(own.get("closing")), has_rows=True)
        case RemarkKind.NOTICE if "context_management" in fields(step, "extra"):
            yield ev.Compacted(at)
        case RemarkKind.NOTICE:
            yield ev.Noticed(at, text)
        case kind if kind != "empty":
            yield ev.Noticed(
                at, remark_words(Remark(_member(kind, RemarkKind.NOTICE), at, text, 0))
            )


def _call(given: Fields, agent: str) -> Call:
    own = _our_extra(given)
    return Call(
        clip(string(given.get("tool_call_id"))),
        clip(string(given.get("function_name"))),
        _member(own.get("action"), Action.COMMAND),
        one_line(string(own.get("summary")), 400) or "?",
        _text(own["input"] if "input" in own else readable_text(given.get("arguments"))),
        _text(own["command"]) if isinstance(own.get("command"), str) else None,
        _texts(own.get("paths")),
        agent,
        clip(string(own.get("parent"))) or None,
    )


def _end(at: float, call: Call, result: Fields) -> ev.CallEnded:
    own, output = _our_extra(result), _text(model_api.content_text(result.get("content")))
    diffs = tuple(map(_file, objects(own.get("diff"))))
    return ev.CallEnded(at, call.id, _member(own.get("outcome"), Outcome.UNKNOWN), output, diffs)


def _file(file: Fields) -> FileDiff:
    hunks = (
        Hunk(count(hunk.get("old_start")), count(hunk.get("new_start")), _texts(hunk.get("lines")))
        for hunk in objects(file.get("hunks"))
    )
    return FileDiff(
        _text(file.get("path")),
        _member(file.get("change"), Change.MODIFIED),
        tuple(hunks),
        _text(file.get("old_path")) or None,
        file.get("binary") is True,
        _text(file.get("note")),
    )
