"""Lines of styled text. All that the console shows goes through `paint`, which parses no markup
and lets no control code by."""

from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from operator import itemgetter

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from sov33.text import printable
from sov33_tui.theming import Palette

Part = tuple[str, str]
"""A text, and the words of its style."""
Line = list[Part]

_BLANKS = str.maketrans("\n\t\u2028\u2029", "    ")


def paint(line: Line, width: int, palette: Palette, ground: Style) -> Strip:
    segments = [
        Segment(flat("".join([text for text, _ in parts])), ground + palette[style])
        for style, parts in groupby((part for part in line if part[0]), itemgetter(1))
    ]
    return Strip(Segment.adjust_line_length(segments, width, ground + palette[""]), width)


def flat(text: str) -> str:
    return text if text.isprintable() else printable(text).translate(_BLANKS)


def width_of(line: Line) -> int:
    return sum(cell_len(flat(text)) for text, _ in line)


def fit(line: Line, width: int, *, right: bool = False) -> Line:
    """Pad or cut to exactly `width` cells."""
    fitted: Line = []
    for text, style in line:
        # A text can be a whole reply, and few cells hold more than four code points.
        text = flat(text[: 4 * width + 4])
        if (cells := cell_len(text)) > width:
            return [*fitted, (set_cell_size(text, width - 1) + "…", style)] if width else fitted
        fitted.append((text, style))
        width -= cells
    padding = (" " * width, fitted[0 if right else -1][1] if fitted else "")
    if "mark" in padding[1]:
        padding = (padding[0], "")
    return [padding, *fitted] if right else [*fitted, padding]


def spread(left: Line, right: Line, width: int) -> Line:
    return [*fit(left, max(width - width_of(right), 0)), *right]


def styled(line: Line, more: str) -> Line:
    return [(text, f"{style} {more}") for text, style in line]


def joined(parts: Iterable[Line], gap: str = "  ") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [(gap, line[-1][1].replace("mark", "")), *part] if line else part
    return line


def bar(fraction: float, width: int, style: str) -> Line:
    filled = round(min(max(fraction, 0), 1) * width)
    return [("━" * filled, style), ("─" * (width - filled), "border")]


def wrap(parts: Line, width: int, indent: Line | None = None) -> list[Line]:
    """Break at line ends and between words. Rich's wrapping is too slow for a long reply."""
    indent = indent or []
    width = max(width - width_of(indent), 2)
    parts = [(printable(text).replace("\t", "    "), style) for text, style in parts]
    whole = "".join(text for text, _ in parts)
    wrapped, part, offset = [], 0, 0
    for start, stop in _breaks(whole, width):
        line = list(indent)
        while start < stop:
            text, style = parts[part]
            if start < offset + len(text):
                line.append((text[start - offset : stop - offset], style))
                start += len(line[-1][0])
            else:
                part, offset = part + 1, offset + len(text)
        wrapped.append(line)
    return wrapped


def field(name: str, value: Line, width: int, label: int = 14, style: str = "muted") -> list[Line]:
    """A name, with its value wrapped beside it."""
    first, *rest = wrap(value, width, [(" " * label, "")])
    return [[*fit([(name, style)], label - 1), (" ", style), *first[1:]], *rest]


def quoted(title: str, text: Line, width: int, note: str = "") -> list[Line]:
    """The gutter marks quoted text, so that a reply cannot pass for the console's own words."""
    heading = [(title, "bold accent"), (f"  {note}", "muted")]
    return [[], heading, *wrap(text, width, [("│ ", "border")])]


def beside(left: list[Line], right: list[Line], width: int) -> list[Line]:
    """Two texts, each of this width, with two cells between them."""
    return [[*fit(a or [], width), ("  ", ""), *(b or [])] for a, b in zip_longest(left, right)]


def _breaks(text: str, width: int) -> Iterator[tuple[int, int]]:
    start = 0
    for paragraph in text.split("\n"):
        end = start + len(paragraph)
        while True:
            piece = text[start : min(start + width, end)]
            while not piece.isascii() and (over := cell_len(piece) - width) > 0:
                piece = piece[: -over // 2]  # No character takes more than two cells.
            stop = start + len(piece)
            if stop == end:
                break
            space = text.rfind(" ", start + 1, stop + 1)
            yield start, space if space > 0 else stop
            start = space + 1 if space > 0 else stop
        yield start, end
        start = end + 1
