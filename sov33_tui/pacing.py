"""Live updates within a budget of terminal output, so that a slow link never falls behind."""

from collections.abc import Iterable

from sov33_tui.widgets.canvas import Canvas

_BYTES_A_SECOND = 9_000
_SMALL = 1_500
_TURN = 4_000
"""Bytes that cost a canvas a second of waiting, when several want to draw."""


class Pacer:
    """Small things, such as the score, are always drawn. Large ones take turns."""

    def __init__(self) -> None:
        self._allowance, self._counted = 0.0, 0.0
        self._last: dict[Canvas, tuple[float, int]] = {}
        """When each was drawn, and the bytes that it took."""
        self._waiting: dict[Canvas, None] = {}

    def want(self, canvases: Iterable[Canvas]) -> None:
        self._waiting = dict.fromkeys(canvases)

    def draw(self, now: float) -> None:
        earned = (now - self._counted) * _BYTES_A_SECOND
        self._allowance, self._counted = min(self._allowance + earned, _BYTES_A_SECOND), now
        for canvas in sorted(self._waiting, key=self._turn):
            when, size = self._last.get(canvas, (0, 0))
            if self._allowance > 0 or (size < _SMALL and now > when + 0.4):
                sent = canvas.redraw()
                self._allowance -= sent
                self._last[canvas] = now, sent or size
                del self._waiting[canvas]

    def _turn(self, canvas: Canvas) -> float:
        when, size = self._last.get(canvas, (0, 0))
        return when + size / _TURN
