"""Verify a receipt from its bytes. This touches no disk, network or model.

1. signatures   signatures, chain, roots and digests hold
2. agreement    the root's names and figures agree with the configuration and the summary
3. questions    the rows hold the experiment's items, and those are the official ones
4. messages     the prompts rebuild from the questions, so none carries a hint
5. scores       grading again gives the rows' scores, and these give the summary
6. signer       who signed; then, if there is one, the council
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Protocol

from msgspec.structs import replace

from sov33 import benchmarks
from sov33.benchmarks.base import Result
from sov33.receipts import council
from sov33.receipts.format import CONFIG, Broken, Receipt
from sov33.receipts.integrity import Signed, check_agreement, check_documents, check_root
from sov33.receipts.questions import check_questions
from sov33.receipts.regrade import benchmark_of, check_protocol, check_scores
from sov33.receipts.scan import Findings, Spread, scan
from sov33.receipts.verdicts import Check, Standing, Status, Verification
from sov33.records import Config
from sov33.sources.base import Reference

STEPS = ("signatures", "agreement", "questions", "messages", "scores", "signer")

_STATUSES: dict[Standing, Status] = {
    "sovereign": "passed",
    "trusted": "passed",
    "unknown": "unconfirmed",
    "demo": "unconfirmed",
    "revoked": "failed",
}


class Trust(Protocol):
    """Whom the verifier believes."""

    def standing(self, key: str, timestamp: str) -> tuple[Standing, str]:
        """Also, why: words that follow the key."""

    def trusts(self, roster: council.Roster) -> bool: ...

    def revoked(self, verify_key: str) -> bool: ...


class Knowledge(Protocol):
    """What the verifier knows of the benchmarks' data."""

    data_given: bool

    def withheld(self, bench: str) -> bool | None: ...

    def reference(self, config: Config) -> Reference: ...


class Verifier:
    """Checks one receipt. What it has read stays at hand for whoever goes on from there."""

    def __init__(
        self, receipt: Receipt, knowledge: Knowledge, trust: Trust, spread: Spread = map
    ) -> None:
        self._receipt, self._knowledge, self._trust = receipt, knowledge, trust
        self._spread, self._facts = spread, Verification([])
        self.signed: Signed | None = None
        self.results: list[Result] | None = None
        """Set once every row has proved to hold today's grades."""

    def run(self, on_check: Callable[[Check], None] = lambda _: None) -> Verification:
        checks: list[Check] = []
        try:
            for check in self._checks():
                checks.append(check)
                on_check(check)
                if check.status == "failed":
                    break
        except Broken as broken:
            name = (*STEPS, "council")[len(checks)]
            checks.append(Check(name, "failed", str(broken), broken.file, broken.row))
            on_check(checks[-1])
        return replace(self._facts, checks=checks)

    def _checks(self) -> Iterator[Check]:
        receipt = self._receipt
        root = check_root(receipt)
        signed = None if receipt.bare else check_documents(receipt, root)
        obstacle = _obstacle(receipt, signed)
        experiment = signed.config.experiment if signed and not obstacle else None
        found = scan(receipt, root, experiment, self._spread)
        standing, why = self._trust.standing(root.verify_key, root.timestamp)
        self.signed = signed
        self._facts = Verification(
            [], root.run_id, root.root_chain, root.content_root, root.verify_key, standing,
            root.signature,
        )  # fmt: skip
        yield Check("signatures", "passed", f"the root, {root.n_questions} sigils and chain hold")
        if signed is None:
            yield from (Check(step, "unconfirmed", obstacle) for step in STEPS[1:5])
        else:
            check_agreement(signed, self._knowledge.withheld(root.bench))
            yield Check("agreement", "passed", "the root agrees with the configuration and summary")
            if obstacle:
                yield from (Check(step, "unconfirmed", obstacle) for step in STEPS[2:5])
            else:
                yield from self._contents(signed, found)
        yield Check("signer", _STATUSES[standing], f"{root.verify_key} {why}")
        if members := council.of(receipt.documents, root):
            check, quorum = check_council(members, self._trust)
            self._facts = replace(self._facts, council=quorum)
            yield check

    def _contents(self, signed: Signed, found: Findings) -> Iterator[Check]:
        config, faults = signed.config, found.faults
        generation = config.experiment.generation
        bench = benchmarks.find(generation.bench)
        if generation.protocol not in bench.protocols:
            raise Broken(CONFIG, f"{bench.name} has no protocol {generation.protocol!r:.80}")
        if "questions" in faults:
            raise faults["questions"]
        reference, given = self._knowledge.reference(config), self._knowledge.data_given
        yield check_questions(found.ids, found.items, config, reference, given=given)
        protocol = check_protocol(bench, config, reference.files)
        if "messages" in faults:
            raise faults["messages"]
        yield protocol
        yield check_scores(bench, signed, found.results, faults.get("scores"), reference.files)
        self.results = None if faults else found.results


def check_council(members: council.Council, trust: Trust) -> tuple[Check, str | None]:
    """Also returns the quorum that may be shown, if any."""
    roster = members.roster
    standing = council.merged(
        roster, (each for each in members.endorsements if not trust.revoked(each.member))
    )
    ways = Counter(each.check for each in standing.endorsements)
    detail = (
        f"{ways.total()} of the {len(roster.members)} members of {roster.name!r:.80} endorse it"
    )
    if ways:
        detail += f" ({', '.join(f'{count} by {way}' for way, count in sorted(ways.items()))})"
    if not trust.trusts(roster):
        doubt = f"but anyone can make a roster, and you do not trust {roster.digest}"
        return Check("council", "unconfirmed", f"{detail}, {doubt}"), None
    if standing.claim:
        return Check("council", "passed", f"{standing.claim}: {detail}"), standing.claim
    lost = "; revoked keys do not count" if members.claim else ""
    detail = f"no quorum: {detail}, and it takes {roster.quorum}{lost}"
    return Check("council", "unconfirmed" if lost else "passed", detail), None


def _obstacle(receipt: Receipt, signed: Signed | None) -> str:
    """Why the rows cannot be read, if they cannot."""
    if signed is None:
        return "a single-file receipt holds only the root and the chain"
    if receipt.rows is None:
        return "the rows are withheld"
    if benchmark_of(signed.config.experiment) is None:
        return "it names a benchmark or a scorer that this SOV33 does not have"
    return ""
