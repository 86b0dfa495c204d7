"""Paired differences, and flipped rows, as the rows of tables."""

from collections.abc import Mapping, Sequence

import msgspec

from sov33 import display
from sov33.reports import wording
from sov33.reports.pairing import Flip, Pair
from sov33.runs.viewing.browsing import OpenRun
from sov33_tui.lines import Line
from sov33_tui.widgets import charts, plot
from sov33_tui.widgets.table import Column, from_width

_CHANGE = "change, 95% interval"
PAIRS = (
    Column("benchmark", 12),
    Column("paired", 7, right=True, shown=from_width(100)),
    Column("base", 7, right=True),
    Column("model", 7, right=True),
    Column(_CHANGE, 26, shown=range(120)),
    Column(_CHANGE, 36, shown=from_width(120)),
    Column("verdict", 16),
    Column("span", 1, grow=1, shown=from_width(120)),
)
FLIPS = (
    Column("flip", 8),
    Column("row", 7, right=True),
    Column("category", 16, shown=from_width(90)),
    Column("base", 8),
    Column("model", 8),
    Column("question", 10, grow=1),
)
_VERDICTS = {"better": ("▲ better", "good bold"), "worse": ("▼ worse", "bad bold")}


class Compared(msgspec.Struct):
    pairs: list[Pair] = []
    refusals: list[str] = []


def read(printed: bytes) -> Compared:
    """Straight from the JSON of `sov33 compare`, which may hold a flip for every row."""
    try:
        return msgspec.json.decode(printed or b"{}", type=Compared)
    except msgspec.DecodeError:
        return Compared(refusals=["Too many rows flipped to show here. Use `sov33 compare`."])


def tested(pair: Pair) -> str:
    _, (_, paired, _, gained, lost, test, _) = wording.pair_grid([pair])
    return f"{lost} lost and {gained} gained of {paired}; {test}"


def way(flip: Flip) -> Line:
    return [("▲ gained", "good") if flip.gained else ("▼ lost", "bad")]


def pair_cells(pair: Pair, among: Sequence[Pair], widths: Mapping[str, int]) -> dict[str, Line]:
    change = wording.change(pair.metric, pair.difference.change)
    change = change if len(change) <= widths[_CHANGE] else change.replace(" points", "")
    verdict = _VERDICTS.get(pair.difference.verdict, ("not significant", "muted"))
    reach = max(abs(end) for it in among for end in _change(it)) or 1
    scale = plot.Scale(-reach, reach, str, 0)
    return {
        "benchmark": [(pair.bench, "")],
        "paired": [(f"{pair.n:,}", "muted")],
        "base": [(display.figure(pair.metric, pair.values[0]), "")],
        "model": [(display.figure(pair.metric, pair.values[1]), "bold")],
        _CHANGE: [(change, "")],
        "verdict": [verdict],
        "span": plot.span(_change(pair), scale, widths.get("span", 0), verdict[1]),
    }


def _change(pair: Pair) -> plot.Bounds:
    """As a share of the best score, so that rates and ratings have one scale."""
    best = charts.top(pair.metric)
    value, low, high = (end / best for end in plot.ends(pair.difference.change))
    return value, low, high


def flip_cells(flip: Flip, run: OpenRun) -> dict[str, Line]:
    brief = run.brief(flip.rows[1])
    read = [answer or "none" for answer in flip.answers]
    base, model = read if any(flip.answers) else (f"{score:.3g}" for score in flip.scores)
    return {
        "flip": way(flip),
        "row": [(f"{flip.rows[1]:,}", "muted")],
        "category": [(flip.category or "", "muted")],
        "base": [(base, "")],
        "model": [(model, "")],
        "question": [(brief.preview if brief else "", "")],
    }
