"""A terminal's coloured text as a PNG. Needs rsvg-convert and the DejaVu fonts."""

import html
import io
import re
import subprocess
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

_CELL_WIDTH, _CELL_HEIGHT = 12.2, 24.4  # What Rich's SVG export lays its grid out with.
_RUN = re.compile(r'<text (class="[^"]*") x="([\d.]+)" (y="[\d.]+") textLength[^>]*>(.*?)</text>')
_TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 WIDTH HEIGHT">
<style>
text {{ font-family: "DejaVu Sans Mono", monospace; font-size: {char_height}px }}
{styles}
</style>
<rect width="100%" height="100%" rx="12" fill="#292929"/>
<g transform="translate(12 11)">
{backgrounds}
{matrix}
</g>
</svg>
"""


def save_png(ansi: str, columns: int, path: Path | str) -> None:
    console = Console(file=io.StringIO(), width=columns, record=True, color_system="truecolor")
    console.print(Text.from_ansi(ansi), no_wrap=True, overflow="crop")
    size = f"{columns * _CELL_WIDTH + 24:.0f} {len(ansi.splitlines()) * _CELL_HEIGHT + 24:.0f}"
    svg = console.export_svg(code_format=_TEMPLATE.replace("WIDTH HEIGHT", size))
    svg = _RUN.sub(_glyph_by_glyph, svg)
    subprocess.run(["rsvg-convert", "--output", path], input=svg.encode(), check=True)


def _glyph_by_glyph(run: re.Match[str]) -> str:
    """librsvg ignores `textLength`, so a run of text would drift off the grid."""
    style, left, y, text = run.groups()
    column, elements = 0, []
    for glyph in _glyphs(html.unescape(text)):
        if glyph.strip():
            x = float(left) + column * _CELL_WIDTH
            elements.append(f'<text {style} x="{x:.1f}" {y}>{html.escape(glyph)}</text>')
        column += cell_len(glyph)
    return "".join(elements)


def _glyphs(text: str) -> list[str]:
    """Characters, each with the marks of no width that follow it."""
    glyphs: list[str] = []
    for char in text:
        if glyphs and not cell_len(char):
            glyphs[-1] += char
        else:
            glyphs.append(char)
    return glyphs
