"""Where each pane goes, for a terminal's size."""

from dataclasses import dataclass

from textual.geometry import Region, Size, clamp

STEPS, DIFF, VERIFY, AGENT = "steps", "diff", "verify", "agent"
_BANNER_MOST = 3


@dataclass(frozen=True)
class Layout:
    banner: Region
    tabs: Region | None
    panes: dict[str, Region]
    """A pane that is left out is hidden. The agent's never is: the others cover it instead, so
    that its terminal keeps its size."""


def arrange(
    size: Size, panes: tuple[str, ...], front: str, *, zoomed: bool, banner_rows: int = 1
) -> Layout:
    """`front` is the pane that has the keys. A long banner takes rows, but never the agent's."""
    usual = _usual(size, panes, front, zoomed)
    more = min(banner_rows, _BANNER_MOST, size.height // 6) - usual.banner.height
    if more <= 0 or (usual.tabs and front == AGENT):
        return usual
    top = (usual.tabs or usual.banner).bottom
    shown = {
        name: region.shrink((more, 0, 0, 0)) if region.y == top and name != AGENT else region
        for name, region in usual.panes.items()
    }
    tabs = usual.tabs and usual.tabs.translate((0, more))
    return Layout(usual.banner.grow((0, 0, more, 0)), tabs, shown)


def _usual(size: Size, panes: tuple[str, ...], front: str, zoomed: bool) -> Layout:
    banner = Region(0, 1, size.width, 1 if size.width >= 150 or size.height < 16 else 2)
    body = Region(0, banner.bottom, size.width, max(size.height - banner.bottom - 1, 0))
    is_small = size.width < 100 or size.height < (34 if AGENT in panes else 20)
    if not (is_small or zoomed):
        return Layout(banner, None, _all_at_once(body, panes))
    tabs, page = body.split_horizontal(1)
    shown = {front: page}
    if AGENT in panes and front != AGENT:
        shown[AGENT] = page if is_small else _all_at_once(body, panes)[AGENT]
    if front == STEPS and not zoomed:  # What the step changed stays in sight.
        if page.width >= 110:
            shown[STEPS], shown[DIFF] = page.split_vertical(_steps_width(page, 34))
        elif page.height >= 16:
            shown[STEPS], shown[DIFF] = page.split_horizontal((page.height + 1) // 2)
    return Layout(banner, tabs, shown)


def _steps_width(body: Region, percent: int) -> int:
    return clamp(body.width * percent // 100, 42, 64)


def _all_at_once(body: Region, panes: tuple[str, ...]) -> dict[str, Region]:
    shown, upper = {}, body
    if AGENT in panes:
        upper, shown[AGENT] = body.split_horizontal(body.height * 56 // 100)
    shown[STEPS], rest = upper.split_vertical(_steps_width(body, 28 if AGENT in panes else 34))
    if VERIFY not in panes:
        shown[DIFF] = rest
    elif AGENT in panes and body.width >= 180:  # The diff gets the room for two sides.
        shown[DIFF] = rest
        shown[VERIFY], shown[AGENT] = shown[AGENT].split_vertical(body.width * 38 // 100)
    elif AGENT in panes and body.width >= 130:
        shown[DIFF], shown[VERIFY] = rest.split_vertical(rest.width * 3 // 5)
    else:
        shown[DIFF], shown[VERIFY] = rest.split_horizontal(rest.height * 64 // 100)
    return shown
