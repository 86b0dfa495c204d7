"""The Arena's leaderboard."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widget import Widget

from sov33 import arena
from sov33_tui.lines import Line
from sov33_tui.lookups import Lookup
from sov33_tui.screens import arena_text, history
from sov33_tui.screens.board_terms import Asked, Choosing
from sov33_tui.screens.feeds import Feeding, FeedsScreen
from sov33_tui.screens.filtering import Filtering
from sov33_tui.widgets import plot
from sov33_tui.widgets.canvas import Note, Panel
from sov33_tui.widgets.choices import Choices
from sov33_tui.widgets.fields import FilterField
from sov33_tui.widgets.groups import Across, Down
from sov33_tui.widgets.table import Column, Table, from_width

if TYPE_CHECKING:
    from sov33.arena import Board, Standing  # noqa: F401, as the base class names it.

_COLUMNS = (
    Column("rank", 4, right=True),
    Column("model", 26, grow=2),
    Column("votes", 9, right=True),
    Column("rating", 6, right=True),
    Column("±", 3, right=True, shown=range(100)),
    Column("95% interval", 16, right=True, shown=from_width(100)),
    Column("span", 17, grow=3),
)


class ArenaScreen(Filtering["Standing"], Choosing):
    """Ratings from people's blind votes, on the Elo scale. Each bar is a 95% interval, and a model
    ranks below another only if theirs lie apart. The board follows new votes as they arrive.

    The window ends at the newest vote. Your own votes are a pool apart until you choose the joined
    one. ◆ marks an entrant, which has only an alias until it has 5,000 votes, and ratings by
    category and language from 10,000.
    """

    CSS_PATH = "arena.tcss"
    AUTO_FOCUS = "#board"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "history", "History", tooltip="Show the rating's history"),
        Binding("v", "vote", "Vote", tooltip="Vote blind"),
        Binding("f", "feeds", "Feeds", tooltip="Show followers, entrants, sources and rejects"),
        *Feeding.KEYS,
        Binding("S", "seal", "Seal", tooltip="Sign this board as a receipt"),
        Binding("slash", "filter", "Filter", tooltip="Filter the models", priority=True),
        *Choosing.TERM_KEYS,
    ]

    def __init__(self) -> None:
        super().__init__(rejects=5, title="Feeds")
        self._board: Lookup[Asked, Board] = Lookup(
            self, lambda asked: arena.board(arena.Query(**dict(asked))), self._take_board
        )
        self._history = history.lookup(self, self.show)
        self._seen: object = None
        self._scale = arena_text.scale([])
        self.filter = FilterField("filter", "Filter by name")
        self.table = Table("board", _COLUMNS, self._cells)
        self.table.titles = self._rescale
        self.table.empty = [("… Rating the models", "accent")]
        self._plot = Panel("history", self._plot_lines, "History")

    def body(self) -> Iterable[Widget]:
        yield Choices("terms", lambda: self.choices(self._board.value))
        yield Note("caption", self._caption)
        yield self.filter
        yield Across(self.table, Down(self._plot, self.feeds, id="side"), id="middle")
        yield Note("pulse", self._pulse)

    def corner(self) -> Line:
        if self._board.waiting:
            return [("rating…", "accent")]
        return [("● live", "accent")] * self.live

    def take_status(self, urgent: bool) -> None:
        status = self.status.value
        if self._seen != (seen := status and (status.version, status.entrants)):
            self._seen = seen
            self._board.outdate()
            self._history.outdate()
        self._board.want(self.asked)
        super().take_status(urgent)

    def take_terms(self) -> None:
        self._board.want(self.asked)
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        board = self._board.value
        return {
            "history": bool(self.shown),
            "filter": bool(board and board.standings),
            "seal": bool(board and board.standings) and not self._board.waiting,
        }.get(action, super().check_action(action, parameters))

    @on(Table.Chosen)
    def action_history(self) -> None:
        if it := self.current:
            self.app.push_screen(history.HistoryScreen(it, self.asked))

    def action_vote(self) -> None:
        from sov33_tui.screens.vote import VoteScreen

        self.app.push_screen(VoteScreen())

    def action_feeds(self) -> None:
        self.app.push_screen(FeedsScreen())

    def action_seal(self) -> None:
        def seal(flags: list[str]) -> None:
            command = ["arena", "seal", *self.flags(), *flags, "--json"]
            self.console.command(command, "Sealed. The board is in the list of runs.")

        text = "Sign this board with its votes, so that anyone can compute it again."
        self.ask_flags("Seal", text, "Flags, if any: --key KEY --out FOLDER", seal)

    def on_resize(self) -> None:
        self.call_after_refresh(self._follow_cursor)

    @on(Table.Moved)
    def _follow_cursor(self) -> None:
        if (it := self.current) and self.has_class("wide") and not self._board.waiting:
            self._history.want((it.alias or it.model, self.asked))

    def _take_board(self, urgent: bool) -> None:
        self.choose_rows()
        if urgent:
            self.table.reveal(self.table.cursor)
        self.show(urgent)

    def choose_rows(self) -> None:
        """At the top, the cursor stays with whoever leads."""
        board, table = self._board.value, self.table
        standings, leading = board.standings if board else [], not table.cursor
        self.offer([it for it in standings if self.matches(it.model)], lambda it: it.model)
        if leading:
            table.cursor = 0
        if board is None:
            table.empty = [(f"✗ {self._board.problem}", "bad")]
        elif self.status.value and not any(self.status.value.votes.values()):
            table.empty = arena_text.BEGIN
        else:
            why = "No model matches the filter." if standings else "No vote fits these terms."
            table.empty = [(why, "muted")]
        self._follow_cursor()

    def _rescale(self, widths: Mapping[str, int]) -> dict[str, str]:
        """To the rows in view. On the scale of a whole board, most intervals would be dots."""
        top = self.table.window.y
        self._scale = arena_text.scale(self.shown[top : top + self.table.room])
        return {"span": plot.ruler(self._scale, widths["span"])}

    def _cells(self, index: int, widths: Mapping[str, int]) -> dict[str, Line]:
        return arena_text.standing(self.shown[index], self._scale, widths)

    def _caption(self, width: int) -> list[Line]:
        board = self._board.value
        return arena_text.caption(board, width) if board and board.standings else [[]]

    def _pulse(self, width: int) -> list[Line]:
        return arena_text.pulse(self.status.value, width) if self.status.value else [[]]

    def _plot_lines(self, width: int, height: int) -> list[Line]:
        if (it := self.current) is None:
            return []
        return [[(it.model, "bold")], *history.drawn(self._history, width, height - 1)]
