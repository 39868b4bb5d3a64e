"""The mouse, as a terminal reports it."""

from rich.cells import cell_len

from tests.bench import until

WHEEL_UP, WHEEL_DOWN, DRAG = 64, 65, 32


def find(screen, words):
    """The column and row at which the words first stand, once they do."""
    lines = screen.wait_for(words).splitlines()
    row = next(n for n, line in enumerate(lines) if words in line)
    return cell_len(lines[row].partition(words)[0]), row


def report(at, button=0, end="M"):
    return f"\x1b[<{button};{at[0] + 1};{at[1] + 1}{end}"


def click(screen, words, times=1):
    at = find(screen, words)
    screen.type((report(at) + report(at, end="m")) * times)


def wheel(screen, over, button, until_shown):
    at = find(screen, over)
    until(lambda: screen.type(report(at, button) * 3) or until_shown in screen.screen())
