"""A run's questions on their way to signed rows: items, replies, failures, rows and links."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from sov33.benchmarks.base import Outcome, Result
from sov33.receipts import format as fmt
from sov33.records import Item, Turn
from sov33.store.db import Db


class Mark(Struct, frozen=True, gc=False):
    """A signed row in brief."""

    seq: int
    i: int
    id: str
    category: str | None
    outcome: Outcome
    score: float | None


def add_items(db: Db, run_id: str, items: Sequence[Item]) -> None:
    values = ((run_id, i, msgspec.json.encode(item)) for i, item in enumerate(items))
    db.executemany("INSERT INTO items VALUES (?, ?, CAST(? AS TEXT))", values)


def open_rows(db: Db, run_id: str) -> list[int]:
    """The rows that are not signed yet."""
    return [i for (i,) in db.execute("SELECT i FROM items WHERE run_id = ? ORDER BY i", (run_id,))]


def item(db: Db, run_id: str, i: int) -> Item | None:
    return items(db, run_id, [i]).get(i)


def items(db: Db, run_id: str, wanted: Sequence[int]) -> dict[int, Item]:
    query = f"SELECT i, item FROM items WHERE run_id = ? AND {_among(wanted)}"
    return {i: msgspec.json.decode(body, type=Item) for i, body in db.execute(query, (run_id,))}


def turns(db: Db, run_id: str, wanted: Sequence[int]) -> Iterator[tuple[int, int, Turn]]:
    """Some unsigned rows' turns so far, in order, each after its row and its sample."""
    query = (
        f"SELECT i, sample, body FROM replies WHERE run_id = ? AND {_among(wanted)}"
        " ORDER BY i, sample, turn"
    )
    for i, sample, body in db.execute(query, (run_id,)):
        yield i, sample, msgspec.json.decode(body, type=Turn)


def reply(db: Db, run_id: str, i: int, sample: int, turn: int) -> Turn | None:
    query = "SELECT body FROM replies WHERE run_id = ? AND i = ? AND sample = ? AND turn = ?"
    found = db.execute(query, (run_id, i, sample, turn)).fetchone()
    return msgspec.json.decode(found[0], type=Turn) if found else None


def add_replies(db: Db, run_id: str, replies: Iterable[tuple[int, int, int, bytes]]) -> None:
    """Each is a row, a sample, a turn's number, and its JSON."""
    values = ((run_id, *reply) for reply in replies)
    db.executemany("INSERT INTO replies VALUES (?, ?, ?, ?, CAST(? AS TEXT))", values)


def replies(db: Db, run_id: str, i: int) -> dict[int, list[Turn]]:
    """A row's turns so far, by sample."""
    found: dict[int, list[Turn]] = {}
    for _, sample, turn in turns(db, run_id, [i]):
        found.setdefault(sample, []).append(turn)
    return found


def put_failure(db: Db, run_id: str, i: int, message: str) -> None:
    db.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", (run_id, i, message))


def failures(db: Db, run_id: str) -> dict[int, str]:
    return dict(db.execute("SELECT i, message FROM failures WHERE run_id = ?", (run_id,)))


def indexed(result: Result) -> tuple[str, str | None, Outcome, float | None]:
    """What the store repeats of a row, in the order of a mark's fields."""
    return result.id, result.tags.get("category"), result.outcome, result.score


def marks(db: Db, run_id: str, after: int = 0) -> list[Mark]:
    """In order of arrival, after the given `seq`."""
    query = (
        "SELECT seq, i, id, category, outcome, score FROM rows"
        " WHERE run_id = ? AND seq > ? ORDER BY seq"
    )
    return [Mark(*fields) for fields in db.execute(query, (run_id, after))]


def answered(db: Db, run_id: str) -> dict[str, int]:
    """The numbers of the rows that did not fail, by item."""
    query = "SELECT id, i FROM rows WHERE run_id = ? AND outcome != 'failed' ORDER BY seq"
    return dict(db.execute(query, (run_id,)))


def lines(db: Db, run_id: str, start: int = -(2**63), count: int = -1) -> Iterator[bytes]:
    query = "SELECT CAST(line AS BLOB) FROM rows WHERE run_id = ? AND i >= ? ORDER BY i LIMIT ?"
    return (line for (line,) in db.execute(query, (run_id, start, count)))


def links(db: Db, run_id: str, start: int = -(2**63), count: int = -1) -> list[fmt.Link]:
    """`chain` is empty until every earlier row is signed."""
    query = (
        "SELECT i, row, sigil, coalesce(chain, '') FROM links"
        " WHERE run_id = ? AND i >= ? ORDER BY i LIMIT ?"
    )
    return [fmt.Link(*fields) for fields in db.execute(query, (run_id, start, count))]


def chain_head(db: Db, run_id: str) -> fmt.Link | None:
    """The chain ends just before the first row that is still open."""
    (gap,) = db.execute("SELECT min(i) FROM items WHERE run_id = ?", (run_id,)).fetchone()
    query = (
        "SELECT i, row, sigil, chain FROM links"
        " WHERE run_id = ? AND i < ? AND chain IS NOT NULL ORDER BY i DESC LIMIT 1"
    )
    found = db.execute(query, (run_id, 2**62 if gap is None else gap)).fetchone()
    return fmt.Link(*found) if found else None


def has_work(db: Db, run_id: str) -> bool:
    query = (
        "SELECT 1 FROM rows WHERE run_id = :id UNION ALL SELECT 1 FROM replies WHERE run_id = :id"
    )
    return db.execute(f"{query} LIMIT 1", {"id": run_id}).fetchone() is not None


def has_grades(db: Db, run_id: str) -> bool:
    query = (
        "SELECT 1 FROM rows WHERE run_id = :id UNION ALL SELECT 1 FROM replies"
        " WHERE run_id = :id AND json_type(body, '$.judge') = 'object'"
    )
    return db.execute(f"{query} LIMIT 1", {"id": run_id}).fetchone() is not None


def _among(rows: Iterable[int]) -> str:
    return f"i IN ({','.join(map(str, rows))})"
