"""The flags that say when a run is held."""

from argparse import Namespace
from difflib import get_close_matches

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Wishes
from stepwatch.model.policy import PROFILES, Bounds
from stepwatch.model.text import clip, one_line
from stepwatch.verify.policy_file import checked_glob, parse_breakpoint


def profile_named(word: str) -> str:
    if (name := word.strip().lower()) in PROFILES:
        return name
    near = get_close_matches(name, PROFILES, 1)
    hint = f'did you mean "{near[0]}"?' if near else f"it takes {', '.join(PROFILES)}"
    raise StepwatchError(f'unknown profile "{one_line(word, 60)}"', hint)


def with_policy(wishes: Wishes, args: Namespace) -> Wishes:
    return replace(
        wishes,
        profile="" if args.profile is None else profile_named(args.profile),
        protect=tuple(checked_glob(clip(glob)) for glob in args.protect),
        bounds=Bounds(None, args.max_steps, args.max_minutes, args.max_tokens),
        breakpoints=tuple(parse_breakpoint(clip(text)) for text in args.breaks),
    )
