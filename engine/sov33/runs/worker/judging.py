"""A run's judge: chosen once, and never asked the same thing twice."""

from collections import defaultdict
from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from sov33.backends.base import Usage
from sov33.backends.judges import open_judge
from sov33.benchmarks.base import JudgeRequest
from sov33.errors import Error, ReplyFailed
from sov33.receipts.digests import fingerprint
from sov33.records import Judge, Message, Turn, Verdict
from sov33.runs.plan import Plan
from sov33.runs.worker.recorder import Recorder
from sov33.store import exchanges, rows
from sov33.store.db import Db

if TYPE_CHECKING:
    from sov33.backends.judges.client import Client

_CONCURRENCY = 16


async def choose_judge(
    plan: Plan, run_id: str, db: Db, bound: Judge | None, concurrency: int | None
) -> "Client | None":
    """A run that has verdicts is `bound` to their judge, whichever keys are set today."""
    bench = plan.benchmark
    # Building every request now finds a bad template before anything is generated.
    turns = [Turn([Message("user", "")], "", None, "stop", None, None)]
    grading = plan.grading(bound or Judge("", logprobs=True))
    items = (rows.item(db, run_id, i) for i in rows.open_rows(db, run_id))
    requests = [bench.judge_request(item, turns, grading) for item in items if item]
    return await open_judge(
        plan.judge,
        (bound.name,) if bound else bench.judges,
        soft=any(request and request.top_logprobs for request in requests),
        concurrency=min(concurrency or _CONCURRENCY, _CONCURRENCY),
    )


class Judging:
    def __init__(self, client: "Client", run_id: str, db: Db, recorder: Recorder) -> None:
        self._client, self._run_id, self._db, self._recorder = client, run_id, db, recorder
        self._asking: dict[str, anyio.Lock] = defaultdict(anyio.Lock)
        self._heard: dict[str, Verdict] = {}
        self.lost: Error | None = None
        """Why the judge can serve no more. Generating goes on without it."""

    async def verdict(self, request: JudgeRequest) -> tuple[Verdict | None, Usage]:
        """Nothing once the judge is lost. Raises `ReplyFailed` when this exchange alone fails."""
        # One name may stand for different models at different addresses.
        digest = fingerprint([self._client.url, self._client.judge, request])
        async with self._asking[digest]:
            if known := self._heard.get(digest) or exchanges.find(self._db, digest):
                return replace(known, messages=request.messages), {"verdicts_reused": 1}
            if self.lost is not None:
                return None, {}
            try:
                verdict, usage = await self._client.ask(request)
            except ReplyFailed:
                raise
            except Error as error:
                self.lost = error
                return None, {}
            self._heard[digest] = replace(verdict, messages=[])
            self._recorder.put(exchanges.put, self._run_id, digest, verdict)
            return verdict, usage
